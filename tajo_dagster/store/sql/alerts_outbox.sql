-- name: add
INSERT INTO outbox (route, workspace, message)
SELECT route, workspace, message
FROM jsonb_populate_recordset(NULL::outbox, %(letters)s) WITH ORDINALITY ORDER BY ordinality;

-- name: routes
-- Those that took their last message go first, so that dead ones cannot fill the senders.
SELECT route FROM outbox GROUP BY route
HAVING max(due_at) <= now() OR NOT %(backs_off)s ORDER BY max(tries), min(id);

-- name: try_lock
-- Held until the session ends, so a killed sender frees it at once.
SELECT pg_try_advisory_lock(hashtextextended('outbox ' || %(name)s, 0));

-- name: next
SELECT id, message FROM outbox WHERE route = %(route)s ORDER BY id LIMIT 1;

-- name: delivered
DELETE FROM outbox WHERE id = %(id)s;

-- name: failed
UPDATE outbox SET tries = tries + 1,
    due_at = now() + least(interval '10 seconds' * 2 ^ least(tries, 10), interval '15 minutes')
WHERE id = %(id)s;

-- name: forget
DELETE FROM outbox WHERE workspace = %(workspace)s AND route = %(route)s;

-- name: pending
SELECT count(*) FROM outbox;

-- name: trim
DELETE FROM outbox WHERE created_at < now() - %(age)s OR id IN (
    SELECT id FROM (
        SELECT id, row_number() OVER (PARTITION BY route ORDER BY id DESC) AS place FROM outbox
    ) AS newest_first WHERE place > %(most)s
)
RETURNING route;
