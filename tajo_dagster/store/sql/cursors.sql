-- name: load
SELECT watermark, rule, open_pass FROM cursors WHERE ledger = %(ledger)s AND name = %(cursor)s;

-- name: save
INSERT INTO cursors (ledger, name, open_pass) VALUES (%(ledger)s, %(cursor)s, %(open_pass)s)
ON CONFLICT (ledger, name) DO UPDATE SET open_pass = excluded.open_pass;

-- name: finish
UPDATE cursors SET watermark = greatest(watermark, %(watermark)s), rule = %(rule)s
WHERE ledger = %(ledger)s AND name = %(cursor)s;

-- name: void_other_rules
-- Once this rule has written, an earlier one that comes back has to weigh every record again.
UPDATE cursors SET rule = NULL WHERE ledger = %(ledger)s AND rule <> %(rule)s;
UPDATE cursors SET open_pass = open_pass || '{"rule": ""}'
WHERE ledger = %(ledger)s AND open_pass ->> 'rule' NOT IN (%(rule)s, '');

-- name: delete
DELETE FROM cursors WHERE ledger = %(ledger)s AND name = %(cursor)s;

-- name: see
INSERT INTO seen VALUES (%(ledger)s, %(cursor)s, %(ids)s);

-- name: forget_seen
DELETE FROM seen WHERE ledger = %(ledger)s AND cursor = %(cursor)s;

-- name: seen
SET LOCAL work_mem = '128MB';
SELECT count(DISTINCT id), array_agg(id) FILTER (WHERE id = ANY (%(ids)s::text[])) FROM (
    SELECT unnest(ids) AS id FROM seen WHERE ledger = %(ledger)s AND cursor = %(cursor)s
) AS ids;
