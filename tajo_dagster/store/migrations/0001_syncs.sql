-- A Brevo account, named by a hash of its organisation id.
CREATE TABLE accounts (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    -- The contact index holds every change before the first, as checked at the second.
    indexed_through timestamptz,
    indexed_at timestamptz,
    -- The one import in flight: the lease that sent it, and Brevo's id for it once known.
    import_token uuid,
    import_process bigint
);

-- The account's hashing key, sealed under each API key: a dump alone cannot test an email.
CREATE TABLE api_keys (
    fingerprint text PRIMARY KEY,
    account integer NOT NULL REFERENCES accounts,
    sealed_hash_key bytea NOT NULL
);

CREATE TABLE previews (
    sync text PRIMARY KEY,
    digest text NOT NULL,
    shop text NOT NULL,
    account integer NOT NULL REFERENCES accounts,
    summary jsonb NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE publications (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sync text NOT NULL,
    digest text NOT NULL,
    snapshot jsonb NOT NULL,
    shop text NOT NULL,
    account integer NOT NULL REFERENCES accounts,
    at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE syncs (
    name text PRIMARY KEY,
    publication integer NOT NULL REFERENCES publications,
    paused_by text CHECK (paused_by IN ('person', 'failures')),
    changed_at timestamptz NOT NULL DEFAULT now(),
    failures integer NOT NULL DEFAULT 0,
    last_error text,
    -- Why the connections no longer match the publication, until a run finds that they do.
    invalid text
);

CREATE TABLE leases (
    sync text PRIMARY KEY,
    token uuid NOT NULL,
    gives_way boolean NOT NULL,
    expires_at timestamptz NOT NULL
);

-- A holder keeps an advisory lock on its token, so a killed one frees its lease at once.
CREATE FUNCTION is_live(lease leases) RETURNS boolean LANGUAGE sql AS $$
    SELECT lease.expires_at > clock_timestamp()
        AND NOT pg_try_advisory_xact_lock_shared(hashtextextended(lease.token::text, 0))
$$;

-- One row per try. Its id is a one-use ticket: claiming it proves who started the run.
CREATE TABLE attempts (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    sync text NOT NULL,
    kind text NOT NULL,
    request jsonb NOT NULL,
    chain uuid NOT NULL DEFAULT gen_random_uuid(),
    number integer NOT NULL DEFAULT 1,
    queued boolean NOT NULL,
    follows boolean NOT NULL DEFAULT false,
    retry_waits double precision[] NOT NULL,
    pause_after integer NOT NULL,
    state text NOT NULL DEFAULT 'due' CHECK (state IN ('due', 'running', 'done')),
    due_at timestamptz NOT NULL DEFAULT now(),
    wanted_at timestamptz,
    launched_at timestamptz,
    run_id text,
    token uuid,
    started_at timestamptz,
    finished_at timestamptz,
    delivered integer NOT NULL DEFAULT 0, -- kept only under a limit on writes
    outcome text,
    ends_chain boolean,
    message text,
    counts jsonb
);
CREATE INDEX attempts_history ON attempts (sync, kind, finished_at DESC);
CREATE INDEX attempts_running ON attempts (token) WHERE state = 'running';
CREATE INDEX attempts_open ON attempts (sync) WHERE state <> 'done';
CREATE UNIQUE INDEX attempts_one_chain ON attempts (sync, kind)
    WHERE state <> 'done' AND queued AND kind IN ('scheduled', 'withdrawals', 'sweep');

-- What one sync has done between one shop and one account.
CREATE TABLE ledgers (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sync text NOT NULL,
    source text NOT NULL,
    shop text NOT NULL,
    account integer NOT NULL REFERENCES accounts,
    list_id bigint,
    schedule_start timestamptz,
    UNIQUE (sync, source, shop, account)
);

CREATE TABLE cursors (
    ledger integer NOT NULL REFERENCES ledgers,
    name text NOT NULL,
    watermark timestamptz,
    rule text,
    open_pass jsonb,
    PRIMARY KEY (ledger, name)
);

-- The ids that an open pass has read, a row per batch.
CREATE TABLE seen (
    ledger integer NOT NULL,
    cursor text NOT NULL,
    ids text[] COLLATE "C" NOT NULL
);
ALTER TABLE seen ALTER ids SET STORAGE EXTERNAL;
CREATE INDEX seen_cursor ON seen (ledger, cursor);

-- No foreign keys here: checking them would double the time of a large load.
CREATE TABLE records (
    version timestamptz NOT NULL,
    digest bigint NOT NULL,
    settled_at timestamptz NOT NULL DEFAULT now(),
    ledger integer NOT NULL,
    publication integer,
    id text COLLATE "C" NOT NULL,
    outcome text NOT NULL,
    reason text,
    member boolean NOT NULL DEFAULT false,
    recheck boolean NOT NULL DEFAULT false,
    identity bigint,
    echo bigint,
    target bigint,
    phone bigint,
    consent_at timestamptz,
    consent text,
    opt_in text,
    wrote text,
    parent text COLLATE "C",
    hold text,
    doubted text,
    PRIMARY KEY (ledger, id)
);
CREATE INDEX records_target ON records (target) WHERE target IS NOT NULL;
CREATE INDEX records_parent ON records (parent) WHERE parent IS NOT NULL;
CREATE INDEX records_unfinished ON records (ledger, outcome)
    WHERE outcome IN ('in_doubt', 'due', 'held', 'rejected');

-- Delivery keys, a row per batch: reserved before Brevo is called, completed once it confirms.
CREATE TABLE deliveries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    ledger integer NOT NULL REFERENCES ledgers,
    page text NOT NULL,
    reserved text,
    completed bigint[],
    completed_at timestamptz,
    CHECK ((reserved IS NULL) = (completed_at IS NOT NULL))
);
ALTER TABLE deliveries ALTER reserved SET STORAGE EXTERNAL, ALTER completed SET STORAGE EXTERNAL;
CREATE INDEX deliveries_page ON deliveries (ledger, page);
CREATE INDEX deliveries_age ON deliveries (completed_at);

CREATE TABLE holds (
    ledger integer NOT NULL REFERENCES ledgers,
    name text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('join', 'leave', 'read')),
    count integer NOT NULL,
    -- For a read: the cursor it stops, and Shopify's time when it was found.
    cursor text,
    found_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    released_at timestamptz,
    released_by text,
    PRIMARY KEY (ledger, name)
);

CREATE TABLE differences (
    ledger integer NOT NULL,
    record text COLLATE "C" NOT NULL,
    side text NOT NULL CHECK (side IN ('shopify', 'brevo')),
    kind text NOT NULL,
    detail text NOT NULL,
    PRIMARY KEY (ledger, side, record)
);

-- Brevo's contacts. The hashes are keyed per account, so their indexes need no account column.
CREATE TABLE contacts (
    id bigint NOT NULL,
    modified_at timestamptz NOT NULL,
    email bigint,
    phone bigint,
    fingerprint bigint,
    account integer NOT NULL,
    email_blocked boolean NOT NULL,
    sms_blocked boolean NOT NULL,
    deleted boolean NOT NULL,
    lists text NOT NULL,
    left_lists text NOT NULL,
    PRIMARY KEY (account, id)
);
CREATE INDEX contacts_email ON contacts (email);
CREATE INDEX contacts_phone ON contacts (phone) WHERE phone IS NOT NULL;

-- What stands against mailing an address or a number. Kept for good.
CREATE TABLE opt_outs (
    account integer NOT NULL,
    hash bigint NOT NULL,
    withdrawn_at timestamptz,
    deleted_at timestamptz,
    in_brevo bigint, -- the contact on which the opt-out was seen
    PRIMARY KEY (hash, account)
);

-- Blocks that Tajo set, and so may lift. The subject is an email's hash, or for SMS a contact id.
CREATE TABLE blocks (
    account integer NOT NULL,
    channel text NOT NULL CHECK (channel IN ('email', 'sms')),
    subject bigint NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (account, subject, channel)
);

CREATE TABLE live_orders (
    account integer NOT NULL,
    id text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (account, id)
);

-- Rate limits shared by all processes. Losing them in a crash costs one throttled call.
CREATE UNLOGGED TABLE paces (
    name text PRIMARY KEY,
    free_at timestamptz NOT NULL DEFAULT now(),
    quota integer,
    remaining integer,
    reset_at timestamptz
);
