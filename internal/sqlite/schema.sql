-- The package comment describes the blobs.

PRAGMA page_size = 8192;
PRAGMA auto_vacuum = INCREMENTAL; -- so that the file can shrink

BEGIN;
PRAGMA user_version = 2;

CREATE TABLE meta (
    last_run INTEGER NOT NULL,
    folds    INTEGER NOT NULL -- tells a reader that the tail it knows is gone
) STRICT;
INSERT INTO meta VALUES (0, 0);

CREATE TABLE tail (seq INTEGER PRIMARY KEY, edits BLOB NOT NULL) STRICT;

CREATE TABLE jobs (job TEXT PRIMARY KEY, state BLOB NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE queued (job TEXT NOT NULL, seq INTEGER NOT NULL, entry BLOB NOT NULL, PRIMARY KEY (job, seq)) STRICT, WITHOUT ROWID;

CREATE TABLE blocks (block INTEGER PRIMARY KEY, runs BLOB NOT NULL) STRICT;

CREATE TABLE status_blocks (
    status TEXT NOT NULL,
    block  INTEGER NOT NULL,
    PRIMARY KEY (status, block)
) STRICT, WITHOUT ROWID;

CREATE TABLE job_runs (
    span INTEGER NOT NULL,
    job  TEXT NOT NULL,
    runs BLOB NOT NULL,
    PRIMARY KEY (job, span)
) STRICT, WITHOUT ROWID;

CREATE TABLE logs (seq INTEGER PRIMARY KEY, run INTEGER NOT NULL, pieces BLOB NOT NULL) STRICT;
CREATE INDEX logs_by_run ON logs (run);

CREATE TABLE log_sizes (
    job  TEXT NOT NULL,
    kind INTEGER NOT NULL, -- journal.Kind
    run  INTEGER NOT NULL,
    size INTEGER NOT NULL,
    PRIMARY KEY (job, kind, run)
) STRICT, WITHOUT ROWID;

CREATE TABLE job_values (job TEXT NOT NULL, bucket INTEGER NOT NULL, pairs BLOB NOT NULL, PRIMARY KEY (job, bucket)) STRICT;
COMMIT;
