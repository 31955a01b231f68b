package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/postgres/pgtest"
)

// This file runs programs and talks to servers that were written with no thought of wasched.

// debianPython has Debian's modules, which a python3 that comes earlier on PATH may lack.
const debianPython = "/usr/bin/python3"

// TestTheDigestExample runs examples/digest, with its own entry but for the addresses.
func TestTheDigestExample(t *testing.T) {
	w := newWorkshop(t, debianPython+" -c 'import aiosmtpd'")
	certificate, key := w.trustLocalhost()
	database := startShop(t, certificate, key)
	_, databasePort, _ := net.SplitHostPort(database.Addr())
	w.write("localhost.key", string(key))
	mailPort := w.startMailServer("localhost.crt localhost.key reports@example.com mail-sesame mail")
	w.sh(`GOOS=wasip1 GOARCH=wasm go -C "$REPO/examples/digest" build -o "$PWD/plugins/digest.wasm"`)
	entry, _ := w.sh(`cat "$REPO/examples/digest/schedules.toml"`)
	w.env = append(w.env, "DB_PASSWORD=db-sesame", "SMTP_PASSWORD=mail-sesame")
	dial := func(databaseHost, mailHost string) {
		w.configure(strings.NewReplacer("db.internal:5432", databaseHost+":"+databasePort, "smtp.example.com:587", mailHost+":"+mailPort).Replace(entry))
	}

	const misnamed = "tls: failed to verify certificate: x509: cannot validate certificate for 127.0.0.1"
	for _, c := range []struct{ databaseHost, mailHost, before, want string }{
		{"127.0.0.1", "localhost", "", misnamed},
		{"localhost", "127.0.0.1", "", "mail: " + misnamed},
		{"localhost", "localhost", "DB_PASSWORD=forgotten; ", "password authentication failed"},
		{"localhost", "localhost", "SMTP_PASSWORD=forgotten; ", "mail: 535 "},
	} {
		dial(c.databaseHost, c.mailHost)
		if _, log := w.sh(c.before + "! wasched exec digest"); !strings.Contains(log, c.want) {
			t.Errorf("%+v: it logged %q", c, log)
		}
	}
	if delivered, _ := w.sh("ls mail/new"); delivered != "" {
		t.Errorf("a run that failed sent %s", delivered)
	}

	dial("localhost", "localhost")
	w.sh(`wasched exec digest --due "2020-06-02 07:00"`)
	message, _ := w.sh("cat mail/new/*")
	for _, want := range []string{
		"\nSubject: Orders until 2020-06-02\n",
		"\nX-RcptTo: sales@example.com\n",
		"\n\nnorth: 30.50 from 2 orders\nsüd: 50.00 from 5000 orders\n",
	} {
		if !strings.Contains(message, want) {
			t.Errorf("no %q in\n%s", want, message)
		}
	}
	if want := "connection authorized: user=reports database=shop SSL enabled"; !strings.Contains(database.Log(), want) {
		t.Errorf("no %q in\n%s", want, database.Log())
	}

	// Under a daemon the job keeps its state, so a second digest starts where the first ended.
	w.sh("rm mail/new/*")
	w.startDaemon()
	w.sh("wasched trigger digest --wait && wasched trigger digest --wait")
	if messages, _ := w.sh("cat mail/new/*"); strings.Count(messages, "\nSubject: ") < 2 || strings.Count(messages, "\neast: ") != 1 {
		t.Errorf("want two digests, and the latest order in one of them:\n%s", messages)
	}
}

// startShop starts a PostgreSQL with the user, the database and the table of the example.
func startShop(t *testing.T, certificate, key []byte) *pgtest.Server {
	server := pgtest.Start(t, "log_connections=on")
	server.OfferTLS(t, certificate, key)
	run := func(database, statements string) {
		db, err := pgx.Connect(t.Context(), server.URL()+"&dbname="+database)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close(t.Context())
		if _, err := db.Exec(t.Context(), statements); err != nil {
			t.Fatal(err)
		}
	}
	run("postgres", "CREATE DATABASE shop")
	run("shop", `
		CREATE USER reports PASSWORD 'db-sesame';
		CREATE TABLE orders (region text, amount numeric, placed_at timestamptz);
		GRANT SELECT ON orders TO reports;
		INSERT INTO orders VALUES
			('east', 1, now()),
			('north', 999, '2020-06-01 06:59+02'), ('north', 10.25, '2020-06-01 07:00+02'),
			('north', 20.25, '2020-06-02 06:59+02'), ('north', 999, '2020-06-02 07:00+02');
		INSERT INTO orders SELECT 'süd', 0.01, '2020-06-01 12:00+02' FROM generate_series(1, 5000)`)
	return server
}

// startMailServer runs testdata/peers/mail.py, and returns its port.
func (w *workshop) startMailServer(args string) (port string) {
	out := w.start(debianPython + ` "$REPO/cmd/wasched/testdata/peers/mail.py" ` + args + " 2>mail.log")
	if _, err := fmt.Fscan(out, &port); err != nil {
		log, _ := w.sh("cat mail.log")
		w.t.Fatalf("the mail server did not start: %v\n%s", err, log)
	}
	return port
}

// startDaemon returns once the daemon takes commands.
func (w *workshop) startDaemon() {
	log := bufio.NewScanner(w.start(`env XDG_CACHE_HOME="$CACHE" wasched run 2>&1`))
	for log.Scan() {
		if w.t.Log(log.Text()); strings.Contains(log.Text(), "ready: ") {
			return
		}
	}
	w.t.Fatal("the daemon did not start")
}

// start runs a program until the test ends, and returns its output. Its input stays open until
// then, or until this process dies.
func (w *workshop) start(program string) io.Reader {
	cmd := w.command("exec " + program)
	_, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	return out
}

// Yosys works in its folder by relative paths, and reads its library from /share. For ABC it
// makes a folder in /tmp, and moves its own output to a file there and back.
func TestYosysSynthesizes(t *testing.T) {
	w := newWorkshop(t, `node --version && ls "$TOOLS/node_modules/@yowasp/yosys"`)
	w.write("unpack.mjs", `import { writeFileSync } from "node:fs";
const { filesystem } = await import(process.argv[2]);
for (const [name, text] of Object.entries(filesystem.share)) {
  if (typeof text == "string") writeFileSync("share/" + name, text);
}`)
	w.sh(`gen="$TOOLS/node_modules/@yowasp/yosys/gen" && mkdir plugins share &&
		cp "$gen/yosys.core.wasm" plugins/yosys.wasm && node unpack.mjs "$gen/resources-yosys.js"`)
	w.write("design/counter.v", `module counter(input clk, input rst, output reg [7:0] q);
  always @(posedge clk) q <= rst ? 0 : q + 1;
endmodule`)
	w.configure(`[jobs.yosys]
schedule = "manual"
args = ["-p", "synth -top counter; write_verilog -noexpr gates.v", "counter.v"]
dirs = ["./design:/:rw", "./share:/share"]`)
	out, _ := w.sh("wasched exec yosys")
	for _, want := range []string{"ABC RESULTS:", "Found and reported 0 problems.", "End of script."} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in what ends with\n%s", want, out[max(len(out)-500, 0):])
		}
	}
	if gates, _ := w.sh("cat design/gates.v"); strings.Count(gates, "$_SDFF_PP0_") != 8 || !strings.Contains(gates, "$_XOR_") {
		t.Errorf("want eight flip-flops and an adder in\n%s", gates)
	}
	if files, _ := w.sh("ls -A design"); files != "counter.v\ngates.v\n" {
		t.Errorf("it left this in its folder:\n%s", files)
	}
}

// esbuild lists each folder from the root down to its input, which is not granted all the way.
func TestEsbuildBundles(t *testing.T) {
	const module = `"$TOOLS/node_modules/@esbuild/wasi-preview1/esbuild.wasm"`
	w := newWorkshop(t, "ls "+module)
	w.write("app/main.ts", `import { twice } from "twice"; import data from "./data.json"; console.log(twice(data.n as number));`)
	w.write("app/data.json", `{"n": 21}`)
	w.write("app/node_modules/twice/package.json", `{"main": "lib/twice.js"}`)
	w.write("app/node_modules/twice/lib/twice.js", `export const twice = (n) => 2 * n;`)
	w.sh("mkdir out && wasched exec " + module + " --dir ./app:/home/app --dir ./out:/out:rw --memory 256MiB -- " +
		"home/app/main.ts --bundle --minify --outfile=/out/js/app.js")
	if got, _ := w.sh("cat out/js/app.js"); got != "(()=>{var o=r=>2*r;var t={n:21};console.log(o(t.n));})();\n" {
		t.Errorf("got %s", got)
	}
}
