-- A node of format 1 looks at the version only when it starts. One that was frozen during the
-- upgrade would carry on when it wakes, so every table that it knows refuses its writes. Without
-- a heartbeat it neither leads nor starts a run. Today's connections have the setting wasched.format.

CREATE FUNCTION refuse_older_node() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'the database was upgraded by a newer wasched; stop this node, and upgrade it'
        USING HINT = 'To write by hand, first SET wasched.format = 2.';
END $$;

DO $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY '{meta, jobs, runs, logs, nodes, claims, releases, files, versions, problem, requests,
        river_job, river_leader, river_queue}'::text[]
    LOOP
        EXECUTE format($trigger$
            CREATE TRIGGER fence BEFORE INSERT OR UPDATE OR DELETE ON %I FOR EACH STATEMENT
            WHEN (coalesce(current_setting('wasched.format', true), '') = '') EXECUTE FUNCTION refuse_older_node()
        $trigger$, name);
    END LOOP;
END $$;
