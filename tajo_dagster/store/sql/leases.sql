-- name: mark_alive
SELECT pg_advisory_lock(hashtextextended(%(token)s, 0));

-- name: take
INSERT INTO leases VALUES (%(sync)s, %(token)s, %(gives_way)s, clock_timestamp() + %(duration)s)
ON CONFLICT (sync) DO UPDATE
SET token = excluded.token, gives_way = excluded.gives_way, expires_at = excluded.expires_at
WHERE NOT is_live(leases)
RETURNING true;

-- name: holder_gives_way
SELECT gives_way FROM leases WHERE sync = %(sync)s;

-- name: is_held
SELECT EXISTS (SELECT FROM leases WHERE sync = %(sync)s AND is_live(leases));

-- name: renew
UPDATE leases SET expires_at = clock_timestamp() + %(duration)s
WHERE sync = %(sync)s AND token = %(token)s AND expires_at > clock_timestamp()
RETURNING true;

-- name: seconds_left
SELECT extract(epoch FROM expires_at - clock_timestamp())::float FROM leases
WHERE sync = %(sync)s AND token = %(token)s;

-- name: fence
-- The row lock keeps a new owner out until this transaction ends.
SELECT true FROM leases
WHERE sync = %(sync)s AND token = %(token)s AND expires_at > clock_timestamp()
FOR SHARE;

-- name: release
DELETE FROM leases WHERE sync = %(sync)s AND token = %(token)s;
