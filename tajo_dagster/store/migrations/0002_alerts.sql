-- What the attempts of one kind add up to. Alerts read this, so their cost does not grow with
-- the history and their memory outlasts its pruning.
CREATE TABLE tallies (
    sync text NOT NULL,
    kind text NOT NULL,
    first_at timestamptz NOT NULL DEFAULT now(),
    last_at timestamptz NOT NULL DEFAULT now(),
    run_id text,
    succeeded_at timestamptz,
    -- Chains that failed for good since the last success.
    failing_since timestamptz,
    failed_at timestamptz,
    failure text,
    failed_run text,
    had_records boolean NOT NULL DEFAULT false,
    new bigint NOT NULL DEFAULT 0, -- since the last success
    empty_runs integer NOT NULL DEFAULT 0,
    empty_since timestamptz,
    -- Both start again whenever rejections fall under a tenth of the two together.
    rejected bigint NOT NULL DEFAULT 0,
    written bigint NOT NULL DEFAULT 0,
    swept_at timestamptz,
    compared_at timestamptz,
    differences jsonb,
    loaded integer, -- the publication whose first pass was complete at the last success
    PRIMARY KEY (sync, kind)
);

-- New records per day, and the time that the day's runs covered. Loads are left out.
CREATE TABLE volumes (
    ledger integer NOT NULL,
    day date NOT NULL,
    records bigint NOT NULL,
    covered interval NOT NULL,
    PRIMARY KEY (ledger, day)
);

CREATE VIEW published_ledgers AS
SELECT s.name AS sync, l.id AS ledger, p.id AS publication, p.digest
FROM syncs AS s
JOIN publications AS p ON p.id = s.publication
JOIN ledgers AS l ON (l.sync, l.source, l.shop, l.account)
    = (s.name, p.snapshot #>> '{rule,source}', p.shop, p.account);

CREATE FUNCTION tally_attempt() RETURNS trigger LANGUAGE plpgsql SET search_path = tajo AS $$
DECLARE
    t tallies;
    under published_ledgers;
    found_new bigint := coalesce((NEW.counts ->> 'new')::bigint, 0);
BEGIN
    INSERT INTO tallies (sync, kind) VALUES (NEW.sync, NEW.kind) ON CONFLICT DO NOTHING;
    SELECT * INTO t FROM tallies WHERE (sync, kind) = (NEW.sync, NEW.kind) FOR UPDATE;
    SELECT * INTO under FROM published_ledgers WHERE sync = NEW.sync;

    t.had_records := t.had_records OR found_new > 0;
    -- A retry meets a failed attempt's records again, so they only mark the run as not empty.
    t.new := CASE NEW.outcome WHEN 'failed' THEN greatest(t.new, sign(found_new))
        ELSE t.new + found_new END;
    t.rejected := t.rejected + coalesce((NEW.counts ->> 'rejected')::bigint, 0);
    t.written := t.written + coalesce((NEW.counts ->> 'written')::bigint, 0);
    IF t.rejected * 9 < t.written THEN
        t.rejected := 0;
        t.written := 0;
    END IF;

    IF NEW.outcome = 'failed' AND NEW.ends_chain THEN
        t.failing_since := coalesce(t.failing_since, now());
        t.failed_at := now();
        t.failure := NEW.message;
        t.failed_run := NEW.run_id;
    ELSIF NEW.outcome = 'succeeded' THEN
        IF NEW.kind = 'scheduled' THEN
            IF t.loaded = under.publication THEN
                INSERT INTO volumes AS v
                VALUES (under.ledger, current_date, t.new, now() - t.succeeded_at)
                ON CONFLICT (ledger, day) DO UPDATE
                SET records = v.records + excluded.records, covered = v.covered + excluded.covered;
            END IF;
            SELECT under.publication INTO t.loaded FROM cursors
            WHERE (ledger, name, rule) = (under.ledger, 'scheduled', under.digest);
            t.empty_runs := CASE t.new WHEN 0 THEN t.empty_runs + 1 ELSE 0 END;
            t.empty_since := CASE t.new WHEN 0 THEN coalesce(t.empty_since, now()) END;
        END IF;
        -- Only a comparison that reached its end counts its differences.
        IF NEW.counts ? 'differences' THEN
            t.compared_at := now();
            SELECT jsonb_object_agg(kind, records) INTO t.differences FROM (
                SELECT kind, count(DISTINCT record) AS records FROM differences
                WHERE ledger = under.ledger GROUP BY kind
            ) AS kinds;
            IF NEW.kind = 'sweep' OR (NEW.request ->> 'repair')::boolean THEN
                t.swept_at := now();
            END IF;
        END IF;
        t.succeeded_at := now();
        t.failing_since := NULL;
        t.failed_at := NULL;
        t.new := 0;
    END IF;

    UPDATE tallies SET last_at = now(), run_id = NEW.run_id, succeeded_at = t.succeeded_at,
        failing_since = t.failing_since, failed_at = t.failed_at, failure = t.failure,
        failed_run = t.failed_run, had_records = t.had_records, new = t.new,
        empty_runs = t.empty_runs, empty_since = t.empty_since, rejected = t.rejected,
        written = t.written, swept_at = t.swept_at, compared_at = t.compared_at,
        differences = t.differences, loaded = t.loaded
    WHERE (sync, kind) = (NEW.sync, NEW.kind);
    RETURN NULL;
END
$$;

CREATE TRIGGER tally AFTER UPDATE OF state ON attempts FOR EACH ROW
WHEN (OLD.state <> 'done' AND NEW.outcome IN ('succeeded', 'failed', 'continues'))
EXECUTE FUNCTION tally_attempt();

-- The conditions that hold now. The subject is a sync or a workspace.
CREATE TABLE alerts (
    subject text NOT NULL,
    condition text NOT NULL,
    key text NOT NULL,
    what text NOT NULL,
    since timestamptz NOT NULL,
    run_id text,
    PRIMARY KEY (subject, condition, key)
);

-- Messages that a route has yet to take. A route is the name of a variable, never its URL.
CREATE TABLE outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    route text NOT NULL,
    workspace text NOT NULL,
    message jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    tries integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX outbox_order ON outbox (route, id);

-- Each state of a sync's asset check that Dagster has yet to show, and the latest one.
CREATE TABLE check_states (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sync text NOT NULL,
    topic text NOT NULL,
    alerts jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    shown boolean NOT NULL DEFAULT false
);
CREATE INDEX check_states_latest ON check_states (topic, sync, id DESC);

-- When each topic was last judged, and when the heartbeat last went out.
CREATE TABLE watches (
    name text PRIMARY KEY,
    at timestamptz NOT NULL
);

-- The last look at a self-paused sync's connections.
CREATE TABLE probes (
    sync text PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    works boolean NOT NULL DEFAULT false
);
