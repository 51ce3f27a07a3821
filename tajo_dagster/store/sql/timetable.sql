-- name: last_issued
-- When each published sync's newest chain of this kind was last due, beside Postgres's clock.
SELECT s.name, now(), greatest(
    (SELECT due_at FROM attempts WHERE sync = s.name AND kind = %(kind)s AND finished_at IS NOT NULL
        ORDER BY finished_at DESC LIMIT 1),
    (SELECT max(due_at) FROM attempts WHERE sync = s.name AND kind = %(kind)s AND state <> 'done')
) FROM syncs AS s;

-- name: waiting
-- Syncs whose schedule skips its ticks, as its run is waiting for the next hour's allowance.
SELECT sync FROM attempts
WHERE state = 'due' AND kind = 'scheduled' AND due_at > now() + interval '1 minute';

-- name: outlived
-- Of these runs, those whose work was over a while ago.
SELECT a.run_id FROM unnest(%(tickets)s::text[], %(runs)s::text[]) AS run (ticket, id)
JOIN attempts AS a ON a.run_id = run.id
    AND a.id = substring(run.ticket FROM '^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$')::uuid
WHERE a.finished_at < now() - %(age)s AND (a.queued OR NOT EXISTS (
    -- A terminal goes on with the whole chain in one run.
    SELECT FROM attempts WHERE sync = a.sync AND chain = a.chain
        AND (finished_at IS NULL OR finished_at > now() - %(age)s)
));
