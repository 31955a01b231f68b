-- A release is a set of files, of which the schedules are one, and all contents are kept by hash.
-- Files are named as in a project with the default paths: schedules.toml, plugins/NAME.wasm.

ALTER TABLE plugins RENAME TO files;
ALTER TABLE files RENAME wasm TO content;
INSERT INTO files SELECT encode(sha256(source), 'hex'), source FROM releases ON CONFLICT DO NOTHING;

ALTER TABLE releases RENAME plugins TO files; -- by name: a release.File
UPDATE releases SET files = jsonb_build_object('schedules.toml', jsonb_build_object('hash', encode(sha256(source), 'hex')))
    || (SELECT coalesce(jsonb_object_agg('plugins/' || key, value), '{}') FROM jsonb_each(files));
ALTER TABLE releases DROP source;

UPDATE versions SET file = CASE file WHEN '' THEN 'schedules.toml' ELSE 'plugins/' || file END;

-- The leader claims no more runs than the nodes have memory for.
ALTER TABLE nodes ADD memory bigint NOT NULL DEFAULT 0; -- its total_memory
CREATE OR REPLACE VIEW working_nodes AS
    SELECT * FROM nodes
    WHERE session IN (SELECT id FROM held_locks WHERE class = x'77617364'::int) AND seen > clock_timestamp() - interval '3 s';
