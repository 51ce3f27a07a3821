-- name: now
SELECT now();

-- name: not_shown
-- A rolling audit takes days, and cannot speak for what was written after it began.
-- Nor for a live order that is so recent that Brevo's list may still trail it.
SELECT id FROM records AS r
WHERE ledger = %(ledger)s AND outcome = 'confirmed' AND settled_at < %(began)s::timestamptz
    AND NOT (
        version >= %(recent)s
        AND EXISTS (SELECT FROM live_orders WHERE account = %(account)s AND id = r.id)
    )
EXCEPT SELECT unnest(ids) FROM seen WHERE ledger = %(ledger)s AND cursor = %(cursor)s;

-- name: may_be_queued
-- Whether one of these orders has just been left in doubt by a muted batch.
SELECT EXISTS (
    SELECT FROM records AS r
    WHERE ledger = %(ledger)s AND id = ANY (%(ids)s::text[]) AND outcome = 'in_doubt'
        AND settled_at > now() - interval '1 minute'
        AND NOT EXISTS (SELECT FROM live_orders WHERE account = %(account)s AND id = r.id)
);
