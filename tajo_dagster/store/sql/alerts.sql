-- name: take_turn
-- Watchers judge one at a time, each on one snapshot that is taken once it has the lock.
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
LOCK TABLE alerts IN EXCLUSIVE MODE;

-- name: now
SELECT now();

-- name: tallies
SELECT sync, kind, first_at, last_at, run_id, succeeded_at, failing_since, failed_at, failure,
    failed_run, had_records, empty_runs, empty_since, rejected, swept_at, compared_at, differences
FROM tallies;

-- name: holds
SELECT l.sync, h.name, h.kind, h.count, h.cursor, h.created_at
FROM holds AS h JOIN published_ledgers AS l USING (ledger)
WHERE h.released_at IS NULL AND (h.kind = 'read' OR EXISTS (
    SELECT FROM records WHERE ledger = h.ledger AND outcome = 'held' AND hold = h.name
))
ORDER BY h.created_at;

-- name: rejections
SELECT l.sync, r.reason, r.count, r.since
FROM published_ledgers AS l, LATERAL (
    SELECT reason, count(*), min(settled_at) AS since FROM records
    WHERE ledger = l.ledger AND outcome = 'rejected' AND settled_at > now() - interval '1 day'
    GROUP BY reason
) AS r
ORDER BY r.count DESC, r.reason;

-- name: volumes
SELECT l.sync, current_date - v.day, v.records, extract(epoch FROM v.covered)::float / 86400
FROM volumes AS v JOIN published_ledgers AS l USING (ledger)
WHERE v.day >= current_date - 29;

-- name: reachable
SELECT sync, at FROM probes JOIN syncs ON name = sync WHERE works AND at >= changed_at;

-- name: failing_routes
SELECT workspace, route, min(created_at) FROM outbox
WHERE route IN (SELECT route FROM outbox WHERE tries > 0)
GROUP BY workspace, route;

-- name: open
SELECT subject, condition, key, what, since, run_id FROM alerts ORDER BY subject, condition, key;

-- name: save
INSERT INTO alerts SELECT * FROM jsonb_populate_recordset(NULL::alerts, %(alerts)s)
ON CONFLICT (subject, condition, key) DO UPDATE SET what = excluded.what, run_id = excluded.run_id;

-- name: close
DELETE FROM alerts AS a USING jsonb_populate_recordset(NULL::alerts, %(alerts)s) AS ended
WHERE (a.subject, a.condition, a.key) = (ended.subject, ended.condition, ended.key);

-- name: watched
SELECT name, at FROM watches;

-- name: mark_watched
INSERT INTO watches SELECT unnest(%(names)s::text[]), now()
ON CONFLICT (name) DO UPDATE SET at = excluded.at;

-- name: claim_probes
-- The wait between two looks grows with the pause, up to 15 minutes.
INSERT INTO probes (sync)
SELECT s.name FROM syncs AS s LEFT JOIN probes AS p ON p.sync = s.name AND p.at >= s.changed_at
WHERE s.paused_by = 'failures' AND (p.at IS NULL
    OR NOT p.works AND p.at < now() - least((p.at - s.changed_at) / 4, interval '15 minutes'))
ORDER BY p.at NULLS FIRST LIMIT %(limit)s
ON CONFLICT (sync) DO UPDATE SET at = now(), works = false
RETURNING sync;

-- name: probe_worked
UPDATE probes SET works = true WHERE sync = %(sync)s;

-- name: latest_checks
SELECT DISTINCT ON (topic, sync) sync, topic, alerts FROM check_states
WHERE topic = ANY (%(topics)s) ORDER BY topic, sync, id DESC;

-- name: add_checks
INSERT INTO check_states (sync, topic, alerts)
SELECT sync, topic, alerts FROM jsonb_populate_recordset(NULL::check_states, %(states)s);

-- name: unshown_checks
-- Checks with something to report go first. Each one's states stay in order.
SELECT id, sync, topic, alerts FROM check_states WHERE NOT shown
ORDER BY bool_and(alerts = '[]') OVER (PARTITION BY topic, sync), id LIMIT %(limit)s;

-- name: show_again
UPDATE check_states SET shown = false WHERE alerts <> '[]' AND id IN (
    SELECT max(id) FROM check_states WHERE sync = %(sync)s GROUP BY topic
);

-- name: mark_shown
UPDATE check_states SET shown = true WHERE id = %(id)s;

-- name: prune
DELETE FROM volumes WHERE day < current_date - 35;
DELETE FROM check_states AS c WHERE (shown OR created_at < now() - %(age)s)
    AND EXISTS (SELECT FROM check_states WHERE (topic, sync) = (c.topic, c.sync) AND id > c.id);
