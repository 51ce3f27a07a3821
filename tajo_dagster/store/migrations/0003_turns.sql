-- Counts a limit's calls, to deal them out to its lanes.
ALTER TABLE paces ADD turns bigint NOT NULL DEFAULT 0;
