-- name: clear
DELETE FROM differences WHERE ledger = %(ledger)s AND side = %(side)s;

-- name: add
INSERT INTO differences
SELECT %(ledger)s, record, %(side)s, kind, detail
FROM unnest(%(records)s::text[], %(kinds)s::text[], %(details)s::text[]) AS d (record, kind, detail)
ON CONFLICT DO NOTHING;

-- name: add_held
INSERT INTO differences
SELECT ledger, id, 'shopify',
    CASE reason WHEN 'join' THEN 'missing' ELSE 'mailable_without_consent' END,
    'It is under the hold ' || hold || '.'
FROM records WHERE ledger = %(ledger)s AND outcome = 'held' AND hold IS NOT NULL
ON CONFLICT DO NOTHING;

-- name: void
UPDATE records SET outcome = 'due', digest = 0
WHERE ledger = %(ledger)s AND outcome NOT IN ('held', 'in_doubt')
    AND id IN (SELECT record FROM differences WHERE ledger = %(ledger)s AND side = 'brevo');

-- name: drop_mended
DELETE FROM differences AS d USING records AS r
WHERE d.ledger = %(ledger)s AND r.ledger = d.ledger AND r.id = d.record
    AND r.outcome IN ('confirmed', 'refused');

-- name: list
SELECT DISTINCT ON (record) record, kind, detail FROM differences WHERE ledger = %(ledger)s
ORDER BY record, side LIMIT %(limit)s;

-- name: totals
SELECT kind, count(*) FROM (
    SELECT DISTINCT ON (record) kind FROM differences WHERE ledger = %(ledger)s
    ORDER BY record, side
) AS each_record GROUP BY kind;
