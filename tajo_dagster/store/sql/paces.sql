-- name: book
-- Books the next turn, `cost` seconds long, with up to `burst` seconds saved while idle.
INSERT INTO paces (name, free_at)
VALUES (%(name)s, clock_timestamp() + make_interval(secs => %(cost)s - %(burst)s))
ON CONFLICT (name) DO UPDATE
SET free_at = greatest(paces.free_at + make_interval(secs => %(cost)s), excluded.free_at)
RETURNING extract(epoch FROM free_at - clock_timestamp())::float;

-- name: book_in_window
-- Calls take the lanes in turn, and a lane's calls are a window apart. So no window holds more
-- calls than there are lanes, and a pause shorter than the window loses nothing.
WITH turn AS (
    INSERT INTO paces (name) VALUES (%(name)s)
    ON CONFLICT (name) DO UPDATE SET turns = paces.turns + 1 RETURNING turns, free_at
)
INSERT INTO paces (name, free_at)
SELECT %(name)s || ' ' || mod(turns, %(lanes)s), greatest(free_at, clock_timestamp()) FROM turn
ON CONFLICT (name) DO UPDATE
SET free_at = greatest(paces.free_at + make_interval(secs => %(window)s), excluded.free_at)
RETURNING name, extract(epoch FROM free_at - clock_timestamp())::float;

-- name: correct
UPDATE paces SET free_at = greatest(
    free_at - make_interval(secs => %(refund)s),
    clock_timestamp() + make_interval(secs => %(not_before)s)
)
WHERE name = %(name)s;

-- name: allowance
SELECT quota, remaining, reset_at FROM paces WHERE name = %(name)s AND reset_at > now();

-- name: spend
UPDATE paces SET remaining = remaining - 1 WHERE name = %(name)s;

-- name: observe
INSERT INTO paces (name, quota, remaining, reset_at)
VALUES (%(name)s, %(quota)s, %(remaining)s, now() + make_interval(secs => %(reset)s))
ON CONFLICT (name) DO UPDATE
SET quota = excluded.quota, remaining = excluded.remaining, reset_at = excluded.reset_at
RETURNING reset_at;
