-- name: by_key
SELECT account, sealed_hash_key FROM api_keys WHERE fingerprint = %(fingerprint)s;

-- name: remember
WITH account AS (
    INSERT INTO accounts (name) VALUES (%(name)s)
    ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id
)
INSERT INTO api_keys SELECT %(fingerprint)s, id, %(sealed)s FROM account
ON CONFLICT (fingerprint) DO UPDATE
SET account = excluded.account, sealed_hash_key = excluded.sealed_hash_key
RETURNING account;

-- name: take_import
-- Free, or left by a run that has ended. The row it returns says what that run left in flight.
UPDATE accounts AS mine SET import_token = %(token)s
FROM (SELECT * FROM accounts WHERE id = %(account)s FOR UPDATE) AS before
WHERE mine.id = before.id AND (
    before.import_token = %(token)s
    OR NOT EXISTS (SELECT FROM leases WHERE token = before.import_token AND is_live(leases))
)
RETURNING before.import_token IS NOT NULL, before.import_process;

-- name: import_left_behind
SELECT import_token::text, import_process FROM accounts
WHERE id = %(account)s AND import_token IS NOT NULL
    AND NOT EXISTS (SELECT FROM leases WHERE token = import_token AND is_live(leases));

-- name: note_import
UPDATE accounts SET import_process = %(process)s
WHERE id = %(account)s AND import_token = %(token)s;

-- name: end_import
UPDATE accounts SET import_token = NULL, import_process = NULL
WHERE id = %(account)s AND import_token = %(token)s;

-- name: tried_live
SELECT id FROM live_orders WHERE account = %(account)s AND id = ANY (%(ids)s::text[]);

-- name: try_live
INSERT INTO live_orders (account, id) VALUES (%(account)s, %(id)s)
ON CONFLICT DO NOTHING RETURNING true;

-- name: untry_live
DELETE FROM live_orders WHERE account = %(account)s AND id = %(id)s;

-- name: prune_live
-- An order over a day old never goes live, so its mark has done its work.
DELETE FROM live_orders WHERE at < now() - interval '30 days';
