-- name: open_ledger
INSERT INTO ledgers (sync, source, shop, account)
SELECT %(sync)s, %(source)s, %(shop)s, %(account)s
WHERE NOT EXISTS (
    SELECT FROM ledgers
    WHERE (sync, source, shop, account) = (%(sync)s, %(source)s, %(shop)s, %(account)s)
)
ON CONFLICT DO NOTHING;
SELECT id, schedule_start FROM ledgers
WHERE (sync, source, shop, account) = (%(sync)s, %(source)s, %(shop)s, %(account)s);

-- name: set_list
UPDATE ledgers SET list_id = %(list_id)s
WHERE id = %(ledger)s AND list_id IS DISTINCT FROM %(list_id)s;

-- name: start_schedule
UPDATE ledgers SET schedule_start = coalesce(schedule_start, %(now)s) WHERE id = %(ledger)s
RETURNING schedule_start;

-- name: load
-- OFFSET 0, here and below, keeps the plan an index probe per id while statistics lag a load.
SELECT r.* FROM unnest(%(ids)s::text[]) AS wanted, LATERAL (
    SELECT id, version, digest, outcome, reason, member, identity, consent, opt_in, consent_at,
        echo, wrote, target, phone, parent, recheck, hold, doubted, publication, ledger
    FROM records WHERE ledger = %(ledger)s AND id = wanted OFFSET 0
) AS r;

-- name: as_confirmed
-- The places, from 1, of the records that are stored as confirmed and just as they are given.
SELECT coalesce(json_agg(place), '[]')::text
FROM unnest(%(ids)s::text[], %(versions)s::timestamptz[], %(digests)s::bigint[])
    WITH ORDINALITY AS given (id, version, digest, place),
LATERAL (
    SELECT FROM records
    WHERE (ledger, id, version, digest) = (%(ledger)s, given.id, given.version, given.digest)
        AND outcome = 'confirmed' AND reason IS NULL AND NOT recheck
    OFFSET 0
) AS r;

-- name: any_between
SELECT min(id) <= %(high)s FROM records WHERE ledger = %(ledger)s AND id >= %(low)s;

-- name: children
SELECT r.id FROM unnest(%(parents)s::text[]) AS wanted, LATERAL (
    SELECT id, ledger FROM records WHERE parent = wanted OFFSET 0
) AS r WHERE r.ledger = %(ledger)s;

-- name: delete
DELETE FROM records WHERE ctid = ANY (ARRAY(
    SELECT r.ctid FROM unnest(%(ids)s::text[]) AS wanted, LATERAL (
        SELECT ctid FROM records WHERE ledger = %(ledger)s AND id = wanted OFFSET 0
    ) AS r
));

-- name: unfinished
SELECT DISTINCT coalesce(parent, id) FROM records
WHERE ledger = %(ledger)s AND outcome IN ('in_doubt', 'due', 'held', 'rejected')
    AND outcome = ANY (%(outcomes)s) AND (outcome <> 'rejected' OR settled_at < %(before)s)
    AND (%(since)s IS NULL OR version >= %(since)s)
ORDER BY 1;

-- name: unseen
-- A deleted product counts until its last variant is marked too.
SELECT coalesce(parent, id) FROM records WHERE ledger = %(ledger)s
    AND reason IS DISTINCT FROM 'deleted_in_shopify'
    AND (%(since)s IS NULL OR version >= %(since)s)
EXCEPT SELECT unnest(ids) FROM seen WHERE ledger = %(ledger)s AND cursor = %(cursor)s;

-- name: audience
SELECT count(*) FROM records WHERE ledger = %(ledger)s AND member;

-- name: problems
-- Rejections first: they are the ones a person can mend.
SELECT id, parent, outcome, reason, settled_at FROM records
WHERE ledger = %(ledger)s AND (outcome <> 'confirmed' OR reason IS NOT NULL)
ORDER BY outcome = 'refused', settled_at DESC, id LIMIT %(limit)s;

-- name: completed_keys
SELECT unnest(completed) FROM deliveries WHERE ledger = %(ledger)s AND page = %(page)s;

-- name: reserve
INSERT INTO deliveries (ledger, page, reserved) VALUES (%(ledger)s, %(page)s, %(reserved)s)
RETURNING id;

-- name: complete
UPDATE deliveries SET reserved = NULL, completed = %(keys)s::bigint[], completed_at = now()
WHERE id = %(reservation)s;

-- name: open_reservations
SELECT id, reserved FROM deliveries WHERE ledger = %(ledger)s AND completed_at IS NULL;

-- name: doubt
INSERT INTO records (ledger, id, version, digest, outcome, parent, doubted)
SELECT DISTINCT ON (id) %(ledger)s, id, version, 0, 'in_doubt', parent, identity::text
FROM unnest(
    %(ids)s::text[], %(versions)s::timestamptz[], %(parents)s::text[], %(identities)s::bigint[]
) AS doubt (id, version, parent, identity)
ON CONFLICT (ledger, id) DO UPDATE
SET outcome = 'in_doubt', reason = NULL, digest = 0, hold = NULL, settled_at = now(),
    version = greatest(records.version, excluded.version),
    doubted = CASE
        WHEN excluded.doubted = ANY (string_to_array(records.doubted, ',')) THEN records.doubted
        ELSE nullif(concat_ws(',', records.doubted, excluded.doubted), '')
    END;

-- name: prune
DELETE FROM deliveries WHERE completed_at < now() - interval '7 days';
