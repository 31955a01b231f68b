#!/usr/bin/env bash
# Wrote the fixtures beside it, with a wasched built from commit 107fd84:
#
#   ./make.sh WASCHED                 folder/, a state folder as kill -9 left it
#   ./make.sh WASCHED DATABASE_URL    cluster/, a dump of a cluster whose nodes were killed; the database must be empty
#
# Each comes with its schedules, and with what that version printed of its history and logs.
set -euo pipefail
wasched=$(realpath "$1")
export WASCHED_DATABASE=${2:-} TZ=UTC
here=$(dirname "$(realpath "$0")")
guests=$here/../../../cmd/wasched/testdata/plugins
out=$here/$([ -n "$WASCHED_DATABASE" ] && echo cluster || echo folder)
work=$(mktemp -d)
trap 'kill -KILL $(jobs -p) 2>/dev/null || true; cat log; rm -rf "$work"' EXIT
cd "$work"
mkdir plugins gate
cp "$guests"/{cat,count,grumble,late,one,sleep}.wasm plugins/

# A webhook that takes what is sent to /up, and nothing else.
python3 -u -c '
import http.server as h
class Hook(h.BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response(200 if self.path == "/up" else 503)
        self.end_headers()
server = h.HTTPServer(("127.0.0.1", 0), Hook)
print(server.server_port)
server.serve_forever()' >port 2>/dev/null &
sleep 1
export UP=http://127.0.0.1:$(cat port)/up DOWN=http://127.0.0.1:$(cat port)/down

cat >schedules.toml <<END
[defaults]
timeout = "2h"

[jobs]
counter = { schedule = "manual", plugin = "count" }
talker = { schedule = "manual", plugin = "cat", stdin = "$(printf 'a long line %.0s' {1..100})" }
told = { schedule = "manual", plugin = "grumble", notify = { env = "UP" } }
untold = { schedule = "manual", plugin = "grumble", notify = { env = "DOWN" } }
mended = { schedule = "manual", notify = { env = "DOWN" } }
broke = { schedule = "manual" }
retrying = { schedule = "manual", plugin = "grumble", retries = 3, retry_delay = "1h" }
away = { plugin = "one", schedule = $(date -u -d '+10 seconds' +%FT%TZ), catch_up = "none", notify = { env = "UP" } }
paused = { plugin = "one", schedule = "@daily" }
yearly = { plugin = "one", schedule = "@yearly" }
ancient = { schedule = "manual", plugin = "one" }
busy = { schedule = "manual", plugin = "sleep", overlap = "queue" }
finished = { schedule = "manual", plugin = "late", dirs = ["./gate:/gate"], queue = "near" }
unstarted = { schedule = "manual", plugin = "one", queue = "far", lock = "é" }
END

start() {
	"$wasched" "$@" >>log 2>&1 &
	node=$!
	sleep 2
}
run() { for job; do "$wasched" trigger --wait "$job" >/dev/null 2>&1 || true; done; }

cp plugins/grumble.wasm plugins/mended.wasm
cp plugins/one.wasm plugins/broke.wasm
start run ${WASCHED_DATABASE:+--node leader}
run counter talker told untold mended broke
"$wasched" pause paused
kill $node
wait $node
sleep 12

# The second start folds what the first left. What follows stays in the tail, and in the WAL.
cp plugins/one.wasm plugins/mended.wasm
cp plugins/grumble.wasm plugins/broke.wasm
start run ${WASCHED_DATABASE:+--node leader}
leader=$node
[ -z "$WASCHED_DATABASE" ] || { kill -HUP $leader; sleep 2; } # the cluster has had these plugins before
run counter mended broke retrying
"$wasched" trigger ancient --wait --due 0000-01-01T00:00:00Z
"$wasched" trigger busy
sleep 1
"$wasched" trigger busy

if [ -n "$WASCHED_DATABASE" ]; then
	# One run gets an outcome that no leader hears of, and one a ticket that no node takes.
	start worker --node near --queue near
	start worker --node far --queue far
	"$wasched" trigger finished
	sleep 1
	kill -STOP $node
	"$wasched" trigger unstarted
	sleep 0.5
	kill -STOP $leader
	touch gate/1
fi
sleep 1
kill -KILL $(jobs -p)
wait 2>/dev/null

rm -rf "$out"
mkdir "$out"
cp schedules.toml "$out"
if [ -n "$WASCHED_DATABASE" ]; then
	pg_dump --inserts --no-owner "$WASCHED_DATABASE" | grep -v '^\(--\|\\\|$\)' >"$out/dump.sql"
else
	cp .wasched/journal.db .wasched/journal.db-wal "$out"
fi
"$wasched" history --limit 0 --json >"$out/history.jsonl"
for run in $(cut -d '"' -f 4 "$out/history.jsonl"); do "$wasched" logs --json "$run"; done >"$out/logs.jsonl"
