-- Format 2. The blobs of an existing cluster are converted in the same transaction, by upgrade.go.

-- The runs that were asked for, and wait.
CREATE TABLE queued (
    job   text COLLATE "C" NOT NULL,
    seq   bigint NOT NULL,
    entry bytea NOT NULL,
    PRIMARY KEY (job, seq)
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);

-- The size of a run's log, if the run has ended and its log counts against the caps.
ALTER TABLE runs ADD log_bytes bigint NOT NULL DEFAULT 0;
CREATE INDEX runs_with_logs ON runs (job, kind, (run + 0)) INCLUDE (log_bytes) WHERE log_bytes > 0;
-- Logs may be large, so their space goes back to the file system.
ALTER TABLE logs RESET (vacuum_truncate);

CREATE TEMPORARY TABLE old_values ON COMMIT DROP AS TABLE job_values;
CREATE INDEX ON old_values (job);
DROP TABLE job_values;
CREATE TABLE job_values (
    job    text COLLATE "C" NOT NULL,
    bucket smallint NOT NULL,
    pairs  bytea NOT NULL,
    PRIMARY KEY (job, bucket)
) WITH (
    fillfactor = 70,
    autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off
);
