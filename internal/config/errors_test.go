package config

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/wasched/wasched/runtime"
)

var update = flag.Bool("update", false, "rewrite the expected errors in testdata")

const errorCases = "testdata/errors.txtar"

func refusal(t *testing.T, text string) string {
	t.Helper()
	f, err := Parse("schedules.toml", []byte(text))
	if err == nil {
		t.Fatalf("%.200q was accepted, with jobs %v", text, names(f))
	}
	return err.Error()
}

// The archive holds pairs: a file, then the error that it gets.
func TestErrors(t *testing.T) {
	archive, err := txtar.ParseFile(errorCases)
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(archive.Files); i += 2 {
		input, want := archive.Files[i], &archive.Files[i+1]
		t.Run(input.Name, func(t *testing.T) {
			got := refusal(t, string(input.Data)) + "\n"
			if *update {
				want.Data = []byte(got)
			}
			if got != string(want.Data) {
				t.Errorf("got\n%swant\n%s", got, want.Data)
			}
		})
	}
	if *update {
		if err := os.WriteFile(errorCases, txtar.Format(archive), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOnlyTheFirstTwentyErrorsAreShown(t *testing.T) {
	for _, jobs := range []int{20, 21, 500} {
		var text, want strings.Builder
		for i := range jobs {
			fmt.Fprintf(&text, "[jobs.j%d]\nschedule = 'manual'\ntimout = '1s'\n", i)
			if i < 20 {
				fmt.Fprintf(&want, "schedules.toml:%d: job \"j%d\": unknown key \"timout\" (did you mean \"timeout\"?)\n", 3*i+3, i)
			}
		}
		if jobs > 20 {
			want.WriteString("schedules.toml: there are more errors after these 20\n")
		}
		if got := refusal(t, text.String()) + "\n"; got != want.String() {
			t.Errorf("%d jobs: got\n%s", jobs, got)
		}
	}
}

func TestLimitsAndBytes(t *testing.T) {
	const tooDeep = "schedules.toml:2: nesting of tables and lists is over the limit of 32 levels"
	for name, c := range map[string]struct{ text, want string }{
		"zero bytes":     {"", "schedules.toml: the file is empty"},
		"only a BOM":     {"\ufeff", "schedules.toml: the file is empty"},
		"too large":      {strings.Repeat("#", maxFileSize+1), "limit of 32MiB"},
		"inline tables":  {"\na = " + strings.Repeat("{a=", 4000), tooDeep},
		"lists":          {"\na = " + strings.Repeat("[", 33), tooDeep},
		"dotted key":     {"\n" + strings.Repeat("a.", 33) + "a = 1", tooDeep},
		"dotted header":  {"\n[" + strings.Repeat(`"a".`, 32) + "a]", tooDeep},
		"all together":   {"[" + strings.Repeat("a.", 15) + "a]\na = " + strings.Repeat("[{b.c=", 6), tooDeep},
		"at the limit":   {"a = " + strings.Repeat("[", 32) + strings.Repeat("]", 32), `unknown key "a"`},
		"long header":    {"[jobs." + strings.Repeat("x", 2000) + "]", "limit of 1024 bytes"},
		"Latin-1":        {"\n# caf\xe9\n", "schedules.toml:2: cannot read `# caf\\xe9`: the file is not UTF-8"},
		"UTF-16, no BOM": {"[\x00j\x00", "the file is not UTF-8"},
		"escape codes":   {"\"\\e[2J\" = 1", `unknown key "\x1b[2J"`},
		"huge value":     {"workers = '" + strings.Repeat("x", 1<<16) + "'", `xxx…" is not a whole number`},
	} {
		if got := refusal(t, c.text); !strings.Contains(got, c.want) || len(got) > 300 {
			t.Errorf("%s: got %.400q, want it short and with %q", name, got, c.want)
		}
	}
}

func TestMergedVariablesAreLimited(t *testing.T) {
	doc, err := parseDocument("f", []byte("defaults.env = { A = 1, B = 2 }\n[jobs]\n"+
		"a = { schedule = 'manual', env.C = 3 }\nb = { schedule = 'manual' }\nc = { schedule = 'manual', env.C = 3 }"))
	if err != nil {
		t.Fatal(err)
	}
	d := newDecoder(doc, ".", nil)
	d.mergedVars = maxMergedVars - 2 // room for one job
	if _, err := d.file(machineZone()); err == nil || !strings.HasPrefix(err.Error(), `f:5: job "c": env: the variables of [defaults]`) {
		t.Errorf("got %v", err)
	}
}

func TestBracketsInTextAreNotNesting(t *testing.T) {
	deep := strings.Repeat("[{.", 40)
	job := oneJob(t, fmt.Sprintf("schedule = 'manual' # %s\nargs = [\"\\\"%[1]s\", '%[1]s\\', '''\n'%[1]s'''', \"\"\"\"%[1]s\"\"\"]", deep))
	if len(job.Args) != 4 {
		t.Errorf("got %q", job.Args)
	}
}

// Line numbers, and the limit on nesting, hold only if the outline and the library read
// the text alike.
func FuzzParse(f *testing.F) {
	archive, err := txtar.ParseFile(errorCases)
	if err != nil {
		f.Fatal(err)
	}
	for i := 0; i < len(archive.Files); i += 2 {
		f.Add(string(archive.Files[i].Data))
	}
	f.Add(everyKey)
	f.Add("a = [{ b = '''='''', 'c=' = \"\"\"\\\\\"\"\"\" }, [1.5]] # =\n[[d . \"]\"]]\ne = {\n f = 1,\n}")
	f.Fuzz(func(t *testing.T, text string) {
		if doc, err := parseDocument("f", []byte(text)); err == nil && len(doc.marks) != len(doc.keys) {
			t.Errorf("%d marks for the keys %v", len(doc.marks), doc.keys)
		}
		if _, err := Parse("f", []byte(text)); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error does not start with the file: %v", err)
		}
	})
}

func TestNoErrorRepeatsWhatMayBeASecret(t *testing.T) {
	for _, line := range []string{
		`notify = https://hooks.example/hunter2`, `notify = "https://hooks.example/hunter2`, `notify = "hooks.example/hunter2"`,
		`notify = { env = "https://hooks.example/hunter2" }`, `notify.file = "https://hooks.example/hunter2"`, `secrets = { A = hunter2 }`, `secrets.A = "hunter2"`,
		"[jobs.a.env]\nA = hunter2", `env = "A=hunter2"`, `env = { "A=hunter2" = "" }`,
	} {
		if got := refusal(t, "[jobs.a]\nschedule = 'manual'\n"+line); strings.Contains(got, "hunter") || !strings.HasPrefix(got, "schedules.toml:") {
			t.Errorf("%s: %s", line, got)
		}
	}
}

// Each key that is not public, and so any that is added later, keeps its value to itself.
func TestAKeysSecrecyHoldsInEveryMistake(t *testing.T) {
	refuseAll := func(runtime.Mount) error { return errors.New("it is refused") }
	for _, key := range jobKeys {
		for _, value := range []string{`hunter2`, `"hunter2\u0000"`, `["hunter2\u0000"]`, `{ A = "hunter2\u0000" }`, `{ A = ["hunter2"] }`} {
			text := fmt.Sprintf("[jobs.a]\nschedule = 'manual'\n%s = %s\n[jobs.b]\nschedule = 'manual'\ndirs = '.:/in'", key.name, value)
			_, err := ParseChecked("schedules.toml", []byte(text), refuseAll)
			err = fmt.Errorf("not reloaded: %w", err)
			if key.secrecy == secret && strings.Contains(err.Error(), "hunter") || key.secrecy != public && strings.Contains(Discreet(err), "hunter") {
				t.Errorf("%s = %s: %v\nand discreetly: %s", key.name, value, err, Discreet(err))
			}
		}
	}
}
