-- What the nodes of a cluster share besides the journal. Package cluster explains it.

CREATE TABLE nodes (
    session serial PRIMARY KEY, -- one for each process
    name    text NOT NULL,
    queues  text[] NOT NULL,
    workers int NOT NULL, -- for each queue; 0 while it takes no runs
    leads   boolean NOT NULL, -- it has files, and so may lead
    started timestamptz NOT NULL,
    seen    timestamptz NOT NULL
);

CREATE VIEW held_locks AS
    SELECT classid::bigint AS class, objid::bigint AS id, pid FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 2 AND granted
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database());

-- The numbers are NodeLockClass, lockClass and lockLeader.
CREATE VIEW working_nodes AS
    SELECT * FROM nodes
    WHERE session IN (SELECT id FROM held_locks WHERE class = x'77617364'::int) AND seen > clock_timestamp() - interval '3 s';

CREATE VIEW leader AS
    SELECT pid, substring(application_name FROM '^wasched leader (\d+)$')::int AS session
    FROM held_locks JOIN pg_stat_activity USING (pid) WHERE class = x'77617363'::int AND id = 1;

-- A row lives from the transaction that claims a run to the one that records its end.
CREATE TABLE claims (
    run       bigint PRIMARY KEY,
    ticket    bytea NOT NULL,
    enqueued  timestamptz NOT NULL DEFAULT clock_timestamp(),
    node      int, -- set once, by the session that starts the run
    node_name text NOT NULL DEFAULT '',
    canceled  boolean NOT NULL DEFAULT false,
    outcome   bytea -- set once, by that session or by the leader
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0);

CREATE TABLE releases (
    id        bigserial PRIMARY KEY,
    source    bytea NOT NULL, -- the file of schedules
    zone      text NOT NULL, -- of the jobs that name none
    plugins   jsonb NOT NULL, -- by file name: its hash, or why there is none
    published timestamptz NOT NULL DEFAULT clock_timestamp()
);

CREATE TABLE plugins (hash text PRIMARY KEY, wasm bytea NOT NULL);

-- Every content that a file has had in the cluster, to tell a standby's older files from newer ones.
CREATE TABLE versions (
    file      text NOT NULL,
    hash      text NOT NULL,
    origin    text NOT NULL, -- the machine and path that it last came from
    published timestamptz NOT NULL,
    PRIMARY KEY (file, hash)
);

-- One row: why the leader's files are not those in force.
CREATE TABLE problem (text text NOT NULL);
INSERT INTO problem VALUES ('');

-- Calls of the API, on their way to the leader and back.
CREATE UNLOGGED TABLE requests (
    id     uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    asked  timestamptz NOT NULL DEFAULT clock_timestamp(),
    method text NOT NULL,
    url    text NOT NULL,
    body   bytea,
    taker  int, -- the leader's connection
    status int,
    answer bytea
);

-- River keeps these for its users' own searches. We make none, and they would be a fifth of
-- the database's work.
DROP INDEX river_job_args_index, river_job_metadata_index, river_job_kind;
