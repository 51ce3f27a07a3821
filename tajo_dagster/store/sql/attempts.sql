-- name: create
INSERT INTO attempts (sync, kind, request, queued, retry_waits, pause_after, wanted_at, launched_at)
VALUES (%(sync)s, %(kind)s, %(request)s, %(queued)s, %(retry_waits)s::float[], %(pause_after)s,
    CASE WHEN %(queued)s THEN now() END, CASE WHEN %(launched)s THEN now() END)
ON CONFLICT DO NOTHING RETURNING id;

-- name: load
SELECT id, sync, request, chain, number, queued, follows, delivered, state, run_id FROM attempts
WHERE id = %(id)s;

-- name: claim
UPDATE attempts SET state = 'running', token = %(token)s, run_id = %(run_id)s, started_at = now()
WHERE id = %(id)s AND state = 'due' RETURNING started_at;

-- name: note_delivered
UPDATE attempts SET delivered = %(delivered)s WHERE token = %(token)s AND state = 'running';

-- name: finish
UPDATE attempts SET state = 'done', finished_at = now(), outcome = %(outcome)s,
    message = %(message)s, counts = %(counts)s, run_id = coalesce(run_id, %(run_id)s),
    ends_chain = CASE %(outcome)s
        WHEN 'continues' THEN false
        WHEN 'failed' THEN NOT queued OR number > cardinality(retry_waits)
        ELSE true
    END
WHERE id = %(id)s AND state <> 'done'
RETURNING sync, kind, ends_chain, pause_after, coalesce(started_at, due_at);

-- name: follow
-- A slice that continues keeps its number; a retry takes the next, after its wait.
INSERT INTO attempts
    (sync, kind, request, chain, queued, retry_waits, pause_after, delivered, follows, number, due_at)
SELECT sync, kind, request, chain, queued, retry_waits, pause_after, delivered, true,
    number + (outcome = 'failed')::int,
    CASE WHEN outcome = 'failed' THEN now() + make_interval(secs => retry_waits[number])
        ELSE greatest(now(), %(until)s) END
FROM attempts WHERE id = %(id)s
RETURNING id, due_at, extract(epoch FROM due_at - now())::float;

-- name: take_launchable
-- One run per sync at a time, the schedule's work first. A blocked ticket is marked as wanted,
-- which tells the long work that holds the lease to give way.
UPDATE attempts SET wanted_at = now()
WHERE state = 'due' AND queued AND due_at <= now() AND launched_at IS NULL
    AND (%(sync)s IS NULL OR sync = %(sync)s);
UPDATE attempts SET launched_at = now() WHERE launched_at IS NULL AND id IN (
    SELECT id FROM (
        SELECT DISTINCT ON (sync) id, due_at, kind IN ('scheduled', 'withdrawals') AS first
        FROM attempts AS a
        WHERE state = 'due' AND queued AND due_at <= now() AND launched_at IS NULL
            AND (%(sync)s IS NULL OR sync = %(sync)s)
            AND NOT EXISTS (SELECT FROM leases WHERE sync = a.sync AND is_live(leases))
            AND NOT EXISTS (
                SELECT FROM attempts AS ahead
                WHERE ahead.sync = a.sync AND ahead.state = 'due' AND ahead.launched_at IS NOT NULL
                    AND (ahead.kind IN ('scheduled', 'withdrawals')
                        OR a.kind NOT IN ('scheduled', 'withdrawals'))
            )
        ORDER BY sync, kind <> 'withdrawals', kind <> 'scheduled', due_at
    ) AS next_per_sync ORDER BY NOT first, due_at LIMIT %(limit)s
)
RETURNING id, sync, request, chain, number, queued, follows, delivered, state, run_id;

-- name: unclaimed
SELECT id, sync, request, chain, number, queued, follows, delivered, state, run_id FROM attempts
WHERE state = 'due' AND launched_at < now() - %(age)s;

-- name: unlaunch
UPDATE attempts SET launched_at = NULL WHERE id = %(id)s AND state = 'due';

-- name: abandoned
SELECT id, sync, request, chain, number, queued, follows, delivered, state, run_id FROM attempts AS a
WHERE state = 'running' AND (%(sync)s IS NULL OR sync = %(sync)s)
    AND NOT EXISTS (SELECT FROM leases WHERE sync = a.sync AND token = a.token AND is_live(leases));

-- name: schedule_is_waiting
-- A ticket that no daemon has looked at for a minute is not about to run.
SELECT EXISTS (
    SELECT FROM attempts
    WHERE sync = %(sync)s AND state = 'due' AND kind IN ('scheduled', 'withdrawals')
        AND greatest(wanted_at, launched_at) > now() - interval '1 minute'
);

-- name: want
UPDATE attempts SET wanted_at = now() WHERE id = %(id)s;

-- name: unfinished
SELECT id FROM attempts
WHERE sync = %(sync)s AND state = ANY (%(states)s) AND kind = ANY (%(kinds)s);

-- name: prune
DELETE FROM attempts WHERE finished_at < now() - interval '35 days'
    OR (state = 'due' AND NOT queued AND due_at < now() - interval '1 day');
