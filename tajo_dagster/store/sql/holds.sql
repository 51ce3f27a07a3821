-- name: parked
SELECT reason, count(*) FROM records
WHERE ledger = %(ledger)s AND outcome = 'held' AND hold IS NULL GROUP BY reason;

-- name: let_through
UPDATE records SET outcome = 'due'
WHERE ledger = %(ledger)s AND outcome = 'held' AND hold IS NULL AND reason = %(kind)s;

-- name: hold_parked
UPDATE records SET hold = %(name)s
WHERE ledger = %(ledger)s AND outcome = 'held' AND hold IS NULL AND reason = %(kind)s;
INSERT INTO holds (ledger, name, kind, count) VALUES (%(ledger)s, %(name)s, %(kind)s, %(count)s);

-- name: hold_read
-- The same shortfall keeps its name, so the one in an alert stays valid while runs retry.
DELETE FROM holds WHERE ledger = %(ledger)s AND cursor = %(cursor)s AND released_at IS NULL
    AND count <> %(count)s;
INSERT INTO holds (ledger, name, kind, count, cursor, found_at)
SELECT %(ledger)s, %(name)s, 'read', %(count)s, %(cursor)s, %(found_at)s
WHERE NOT EXISTS (
    SELECT FROM holds WHERE ledger = %(ledger)s AND cursor = %(cursor)s AND released_at IS NULL
);
SELECT name FROM holds WHERE ledger = %(ledger)s AND cursor = %(cursor)s AND released_at IS NULL;

-- name: accepted_shortfall
SELECT coalesce(max(count), 0) FROM holds
WHERE ledger = %(ledger)s AND cursor = %(cursor)s AND released_at IS NOT NULL
    AND found_at >= %(reaching_back_to)s;

-- name: clear_read
DELETE FROM holds WHERE ledger = %(ledger)s AND cursor = %(cursor)s AND released_at IS NULL;

-- name: open
-- A hold whose records have all changed back has nothing left to release.
SELECT name, kind, count, created_at FROM holds
WHERE ledger = %(ledger)s AND released_at IS NULL AND (kind = 'read' OR EXISTS (
    SELECT FROM records WHERE ledger = %(ledger)s AND outcome = 'held' AND hold = holds.name
))
ORDER BY created_at;

-- name: release
UPDATE records SET outcome = 'due', hold = NULL
WHERE ledger = %(ledger)s AND outcome = 'held' AND hold = %(name)s;
UPDATE holds SET released_at = now(), released_by = %(by)s
WHERE ledger = %(ledger)s AND name = %(name)s AND released_at IS NULL;
