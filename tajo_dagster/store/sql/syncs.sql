-- name: load
SELECT s.name, p.id, p.digest, p.snapshot, p.shop, p.account, p.at,
    s.paused_by, s.changed_at, s.failures, s.last_error, s.invalid
FROM syncs AS s JOIN publications AS p ON p.id = s.publication
WHERE %(sync)s IS NULL OR s.name = %(sync)s;

-- name: save_preview
INSERT INTO previews VALUES (%(sync)s, %(digest)s, %(shop)s, %(account)s, %(summary)s)
ON CONFLICT (sync) DO UPDATE
SET digest = excluded.digest, shop = excluded.shop, account = excluded.account,
    summary = excluded.summary, at = now();

-- name: preview
SELECT summary FROM previews
WHERE (sync, digest, shop, account) = (%(sync)s, %(digest)s, %(shop)s, %(account)s);

-- name: publish
WITH publication AS (
    INSERT INTO publications (sync, digest, snapshot, shop, account)
    VALUES (%(sync)s, %(digest)s, %(snapshot)s, %(shop)s, %(account)s) RETURNING id
)
INSERT INTO syncs (name, publication) SELECT %(sync)s, id FROM publication
ON CONFLICT (name) DO UPDATE
SET publication = excluded.publication, paused_by = NULL, changed_at = now(), failures = 0,
    last_error = NULL, invalid = NULL;

-- name: pause
UPDATE syncs SET paused_by = 'person', changed_at = now() WHERE name = %(sync)s RETURNING true;

-- name: set_invalid
UPDATE syncs SET invalid = %(invalid)s
WHERE name = %(sync)s AND invalid IS DISTINCT FROM %(invalid)s;

-- name: succeeded
UPDATE syncs SET failures = 0, last_error = NULL WHERE name = %(sync)s AND paused_by IS NULL;

-- name: attempt_failed
UPDATE syncs SET last_error = %(message)s WHERE name = %(sync)s;

-- name: chain_failed
UPDATE syncs SET failures = failures + 1,
    paused_by = CASE WHEN failures + 1 >= %(pause_after)s THEN 'failures' END,
    changed_at = CASE WHEN failures + 1 >= %(pause_after)s THEN now() ELSE changed_at END
WHERE name = %(sync)s AND paused_by IS NULL AND changed_at <= %(started_at)s;

-- name: publication
SELECT digest, at FROM publications WHERE id = %(id)s;
