package script_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/wasched/wasched/runtime"
)

func TestSQLiteTakesRealLocks(t *testing.T) {
	dir := t.TempDir()
	granted := func(writable bool) *trial {
		return &trial{Spec: runtime.Spec{Mounts: []runtime.Mount{{Host: dir, Guest: "/", Writable: writable}}}}
	}
	const open = "import os, sqlite3\nc = sqlite3.connect('a.db', timeout=0)\n"
	count := folder("a.py", open+"print(c.execute('select count(*) from t').fetchone()[0])")

	// A run that ends in a transaction leaves no lock, and the next undoes what it wrote.
	granted(true).want(t, folder("a.py", open+`c.executescript("create table t(x); insert into t values(1); pragma cache_size = 1")
c.executemany("insert into t values(?)", [("x" * 4000,)] * 100)
try: sqlite3.connect("a.db", timeout=0).execute("select * from t")
except sqlite3.OperationalError as error: print(error, flush=True)
os._exit(0)`), "database is locked\n")
	granted(true).want(t, count, "1\n")
	granted(false).want(t, count, "1\n")
	content, err := os.ReadFile(filepath.Join(dir, "a.db"))
	must(t, err)
	(&trial{}).want(t, folder("main.py", "import os; os.chdir('/plugin')\n"+count.Files["a.py"], "a.db", string(content)), "1\n")
	granted(true).want(t, folder("a.py", "import os; os.mkdir('a.db.lock'); print(sorted(n for n in os.listdir() if 'db' in n)); os.rmdir('a.db.lock')"), "['a.db', 'a.db.lock']\n")

	native, err := sql.Open("sqlite", filepath.Join(dir, "a.db"))
	must(t, err)
	defer native.Close()
	writing, err := native.Begin()
	must(t, err)
	_, err = writing.Exec("insert into t values(2)")
	must(t, err)
	if got := granted(true).run(t.Context(), load(t, count)); got.Err == nil || !strings.Contains(got.Err.Error(), "database is locked") {
		t.Errorf("beside a native writer, it ended as %+v", got)
	}
	must(t, writing.Commit())
	granted(true).want(t, count, "2\n")
}
