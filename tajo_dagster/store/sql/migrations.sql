-- name: exist
SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'tajo' AND tablename = 'migrations');

-- name: lock
SELECT pg_advisory_xact_lock(hashtextextended('tajo migrations', 0));

-- name: prepare
CREATE SCHEMA IF NOT EXISTS tajo;
CREATE TABLE IF NOT EXISTS tajo.migrations (
    version integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- name: applied
SELECT version FROM tajo.migrations;

-- name: record
INSERT INTO tajo.migrations (version) VALUES (%(version)s);
