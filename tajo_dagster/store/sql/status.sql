-- name: activity
-- One row per published sync. Of `records` it reads only the rejected, through their index.
SELECT s.name, l.id,
    EXISTS (SELECT FROM holds WHERE ledger = l.id AND released_at IS NULL),
    json_build_object(
        'last_run', (
            SELECT to_json(last) FROM unnest(ARRAY['scheduled', 'person']) AS wanted, LATERAL (
                SELECT kind, outcome, message, counts, finished_at, run_id FROM attempts
                WHERE sync = s.name AND kind = wanted AND finished_at IS NOT NULL
                ORDER BY finished_at DESC LIMIT 1
            ) AS last ORDER BY finished_at DESC LIMIT 1
        ),
        'last_success', (
            SELECT max(finished_at) FROM unnest(ARRAY['scheduled', 'person']) AS wanted, LATERAL (
                SELECT finished_at FROM attempts
                WHERE sync = s.name AND kind = wanted AND outcome = 'succeeded'
                ORDER BY finished_at DESC LIMIT 1
            ) AS last
        ),
        'attempts', ARRAY(
            SELECT to_json(open) FROM (
                SELECT kind, state, number, due_at, run_id FROM attempts
                WHERE sync = s.name AND state <> 'done' AND (queued OR state = 'running')
                ORDER BY due_at
            ) AS open
        ),
        'rejected', (
            SELECT coalesce(json_object_agg(reason, count), '{}') FROM (
                SELECT coalesce(reason, 'unknown') AS reason, count(*) FROM records
                WHERE ledger = l.id AND outcome = 'rejected' GROUP BY 1 ORDER BY 2 DESC
            ) AS reasons
        ),
        'cursors', ARRAY(
            SELECT to_json(mark) FROM (
                SELECT name, watermark, open_pass -> 'read' AS read, open_pass -> 'total' AS total
                FROM cursors WHERE ledger = l.id AND name NOT LIKE '%% phases' ORDER BY name
            ) AS mark
        )
    )
FROM syncs AS s JOIN publications AS p ON p.id = s.publication
LEFT JOIN ledgers AS l ON (l.sync, l.source, l.shop, l.account)
    = (s.name, p.snapshot #>> '{rule,source}', p.shop, p.account)
WHERE %(sync)s IS NULL OR s.name = %(sync)s;
