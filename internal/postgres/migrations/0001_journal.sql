-- The journal. Its blobs are those that package codec describes.
--
-- Rows here die at the rate of runs, whatever the size of the table, so
-- autovacuum goes by their number. It does not truncate, which would lock out
-- the leader to give back space that is needed again at once.

CREATE TABLE meta (
    revision bigint NOT NULL, -- counts commits
    last_run bigint NOT NULL
) WITH (vacuum_truncate = off);
CREATE UNIQUE INDEX meta_has_one_row ON meta ((true));
INSERT INTO meta VALUES (0, 0);

CREATE TABLE jobs (
    job           text COLLATE "C" PRIMARY KEY,
    ok_records    bigint NOT NULL, -- its rows in runs of kind 0, so that retention need not count
    other_records bigint NOT NULL, -- and of kind 1
    state         bytea NOT NULL
) WITH (
    fillfactor = 40, -- room to update every row of a page in place
    autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off
);

CREATE TABLE runs (
    run    bigint PRIMARY KEY,
    due    timestamptz NOT NULL,
    kind   smallint NOT NULL, -- journal.Kind: 0 ok, 1 ended otherwise, 2 running
    job    text COLLATE "C" NOT NULL,
    status text COLLATE "C" NOT NULL,
    node   text COLLATE "C",
    record bytea NOT NULL
) WITH (
    autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000,
    autovacuum_vacuum_cost_limit = 2000, vacuum_truncate = off
);
-- The primary key cannot supply the order of run + 0. So no statistics can talk
-- the planner into walking all runs in search of a rare job or status.
CREATE INDEX runs_by_job ON runs (job, kind, (run + 0));
CREATE INDEX runs_by_status ON runs (status, (run + 0));

CREATE TABLE logs (
    run   bigint NOT NULL,
    skip  integer NOT NULL, -- how many lines came before these
    lines bytea NOT NULL,
    PRIMARY KEY (run, skip)
) WITH (
    autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000,
    autovacuum_vacuum_cost_limit = 2000, vacuum_truncate = off
);

CREATE TABLE job_values (
    job   text COLLATE "C" NOT NULL,
    key   bytea NOT NULL,
    value bytea NOT NULL,
    PRIMARY KEY (job, key)
) WITH (
    fillfactor = 70,
    autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off
);
