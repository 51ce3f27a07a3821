-- name: lock
SELECT pg_advisory_xact_lock(hashtextextended('tajo contacts', %(account)s));

-- name: indexed_through
SELECT indexed_through, indexed_at FROM accounts WHERE id = %(account)s;

-- name: index_through
UPDATE accounts
SET indexed_through = greatest(indexed_through, %(through)s), indexed_at = greatest(indexed_at, %(at)s)
WHERE id = %(account)s;

-- name: count
SELECT count(*) FROM contacts
WHERE account = %(account)s AND NOT deleted AND (%(since)s IS NULL OR modified_at >= %(since)s);

-- name: any
SELECT EXISTS (SELECT FROM contacts WHERE account = %(account)s);

-- name: known
-- The subselects hide each array's size, which keeps the plan one pass through the index.
SET LOCAL enable_seqscan = off;
WITH wanted AS MATERIALIZED (SELECT %(emails)s::bigint[] AS emails, %(phones)s::bigint[] AS phones)
SELECT hash FROM opt_outs WHERE hash = ANY ((SELECT emails || phones FROM wanted)::bigint[])
UNION ALL SELECT email FROM contacts WHERE email = ANY ((SELECT emails FROM wanted)::bigint[])
UNION ALL SELECT phone FROM contacts WHERE phone = ANY ((SELECT phones FROM wanted)::bigint[]);

-- name: by_id
SELECT c.* FROM unnest(%(ids)s::bigint[]) AS wanted, LATERAL (
    SELECT * FROM contacts WHERE account = %(account)s AND id = wanted OFFSET 0
) AS c;

-- name: last_id
SELECT coalesce(max(id), -1) FROM contacts WHERE account = %(account)s;

-- name: by_email
SET LOCAL enable_seqscan = off;
SELECT * FROM contacts WHERE email = ANY ((SELECT %(hashes)s::bigint[])::bigint[]) AND NOT deleted
ORDER BY modified_at;

-- name: by_phone
SET LOCAL enable_seqscan = off;
SELECT * FROM contacts WHERE phone = ANY ((SELECT %(hashes)s::bigint[])::bigint[]) AND NOT deleted
ORDER BY modified_at;

-- name: delete
DELETE FROM contacts WHERE ctid = ANY (ARRAY(
    SELECT c.ctid FROM unnest(%(ids)s::bigint[]) AS wanted, LATERAL (
        SELECT ctid FROM contacts WHERE account = %(account)s AND id = wanted OFFSET 0
    ) AS c
));

-- name: mark_deleted
-- Only an opt-in given after the deletion was noticed is provably newer than it.
WITH gone AS (
    UPDATE contacts SET deleted = true
    WHERE account = %(account)s AND id = ANY (%(ids)s::bigint[]) AND NOT deleted RETURNING id, email
), disowned AS (
    DELETE FROM blocks USING gone WHERE account = %(account)s AND subject IN (gone.id, gone.email)
)
INSERT INTO opt_outs (account, hash, deleted_at)
SELECT %(account)s, email, greatest(%(noticed)s - interval '1 second', max((
    SELECT max(consent_at) FROM records WHERE target = gone.id AND identity = gone.email AND member
)))
FROM gone WHERE email IS NOT NULL GROUP BY email
ON CONFLICT (account, hash) DO UPDATE SET deleted_at = excluded.deleted_at;

-- name: unseen
SELECT id FROM contacts WHERE account = %(account)s AND NOT deleted
EXCEPT SELECT unnest(ids)::bigint FROM seen WHERE ledger = %(ledger)s AND cursor = %(cursor)s;

-- name: except
SELECT id FROM contacts WHERE account = %(account)s AND NOT deleted
EXCEPT SELECT unnest(%(ids)s::bigint[]);

-- name: opt_outs
SET LOCAL enable_seqscan = off;
SELECT hash, withdrawn_at, deleted_at, in_brevo FROM opt_outs
WHERE hash = ANY ((SELECT %(hashes)s::bigint[])::bigint[]);

-- name: withdraw
INSERT INTO opt_outs (account, hash, withdrawn_at)
SELECT %(account)s, hash, max(at) FROM unnest(%(hashes)s::bigint[], %(times)s::timestamptz[])
    AS withdrawal (hash, at)
GROUP BY hash ORDER BY hash
ON CONFLICT (account, hash) DO UPDATE SET withdrawn_at = excluded.withdrawn_at
WHERE opt_outs.withdrawn_at IS NULL OR opt_outs.withdrawn_at < excluded.withdrawn_at;

-- name: opted_out_in_brevo
INSERT INTO opt_outs (account, hash, in_brevo)
SELECT DISTINCT ON (hash) %(account)s, hash, contact
FROM unnest(%(hashes)s::bigint[], %(contacts)s::bigint[]) AS opt_out (hash, contact)
ON CONFLICT (account, hash) DO UPDATE SET in_brevo = coalesce(opt_outs.in_brevo, excluded.in_brevo);

-- name: returned_in_brevo
UPDATE opt_outs SET in_brevo = NULL
FROM unnest(%(hashes)s::bigint[], %(contacts)s::bigint[]) AS returned (hash, contact)
WHERE account = %(account)s AND opt_outs.hash = returned.hash AND in_brevo = returned.contact;

-- name: blocks
SELECT b.* FROM unnest(%(subjects)s::bigint[]) AS wanted, LATERAL (
    SELECT channel, subject, at FROM blocks WHERE account = %(account)s AND subject = wanted OFFSET 0
) AS b;

-- name: own_blocks
INSERT INTO blocks SELECT DISTINCT %(account)s, channel, subject, %(at)s
FROM unnest(%(channels)s::text[], %(subjects)s::bigint[]) AS block (channel, subject)
ON CONFLICT (account, subject, channel) DO UPDATE SET at = excluded.at;

-- name: disown_blocks
DELETE FROM blocks USING unnest(%(channels)s::text[], %(subjects)s::bigint[]) AS b (channel, subject)
WHERE account = %(account)s AND blocks.channel = b.channel AND blocks.subject = b.subject;

-- name: holders
SET LOCAL enable_seqscan = off;
WITH r AS MATERIALIZED (
    SELECT target, ledger, id, version, member, outcome, identity, consent_at, echo, wrote, phone
    FROM records WHERE target = ANY ((SELECT %(ids)s::bigint[])::bigint[])
)
SELECT r.target, l.id, l.shop, l.list_id, r.id, r.version, r.member, r.outcome, r.identity,
    r.consent_at, r.echo, r.wrote, r.phone
FROM r JOIN ledgers AS l ON l.id = r.ledger
WHERE l.account = %(account)s;

-- name: linked_to_customers
SELECT r.id, r.target FROM ledgers AS l, unnest(%(ids)s::text[]) AS wanted, LATERAL (
    SELECT id, target, settled_at FROM records WHERE ledger = l.id AND id = wanted OFFSET 0
) AS r
WHERE l.account = %(account)s AND l.shop = %(shop)s AND l.source = 'customers'
    AND r.target IS NOT NULL
ORDER BY r.settled_at;

-- name: missing
SELECT r.id FROM contacts AS c, LATERAL (
    SELECT id, ledger, member, outcome FROM records WHERE target = c.id OFFSET 0
) AS r
WHERE c.account = %(account)s AND c.deleted
    AND r.ledger = %(ledger)s AND r.member AND r.outcome = 'confirmed';

-- name: mailable_without_consent
-- Brevo can mail them though this shop's customer has not agreed, and no other customer has.
WITH refusing AS MATERIALIZED (
    SELECT id, identity, target, consent FROM records
    WHERE ledger = %(ledger)s AND NOT member AND outcome IN ('refused', 'rejected')
        AND (consent IS DISTINCT FROM 'SUBSCRIBED' OR target IS NOT NULL)
)
SELECT r.id, r.consent FROM refusing AS r, LATERAL (
    SELECT * FROM contacts WHERE email = r.identity
    UNION SELECT * FROM contacts WHERE account = %(account)s AND id = r.target OFFSET 0
) AS c
WHERE NOT c.deleted AND NOT c.email_blocked
    AND (r.consent = 'UNSUBSCRIBED' OR %(list_id)s::text = ANY (string_to_array(c.lists, ',')))
    AND NOT EXISTS (
        SELECT FROM records AS other JOIN ledgers AS l ON l.id = other.ledger
        WHERE other.target = c.id AND l.account = %(account)s AND other.member
            AND other.outcome <> 'refused'
            AND (l.list_id = %(list_id)s OR (l.shop, other.id) <> (%(shop)s, r.id)
                AND %(list_id)s::text <> ALL (string_to_array(c.lists, ',')))
    );

-- name: by_identity
SELECT id FROM records WHERE ledger = %(ledger)s AND identity = %(identity)s;

-- name: lift_own_block
UPDATE exposed_contacts SET unblocked_at = greatest(unblocked_at, %(at)s)
WHERE account = %(account)s AND contact = %(contact)s;
