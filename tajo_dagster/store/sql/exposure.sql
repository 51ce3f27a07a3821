-- name: begin
INSERT INTO exposed_contacts
SELECT %(account)s, %(token)s, contact, unblocked_at, %(now)s
FROM unnest(%(contacts)s::bigint[], %(times)s::timestamptz[]) AS exposed (contact, unblocked_at)
ON CONFLICT (account, token, contact) DO UPDATE SET sent_at = excluded.sent_at;

-- name: own
SELECT contact, unblocked_at FROM exposed_contacts
WHERE account = %(account)s AND token = %(token)s AND contact = ANY (%(contacts)s::bigint[]);

-- name: end
DELETE FROM exposed_contacts
WHERE account = %(account)s AND token = %(token)s AND contact = ANY (%(contacts)s::bigint[]);

-- name: left_behind
SELECT contact, min(unblocked_at) FROM exposed_contacts AS exposed
WHERE account = %(account)s
    AND NOT EXISTS (SELECT FROM leases WHERE token = exposed.token AND is_live(leases))
GROUP BY contact;

-- name: forget
DELETE FROM exposed_contacts
WHERE account = %(account)s AND contact = ANY (%(contacts)s::bigint[]) AND sent_at < %(before)s;
