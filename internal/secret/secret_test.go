package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasched/wasched/internal/config"
)

func TestAMaskHoldsWhereverAWriteSplits(t *testing.T) {
	mask := NewMask("s3cr&t/+", "s3cr&t/+longer", "-----KEY-----\nAAAABBBB\n}")
	const text = "s3s3cr&t/+ s3cr&t/+longer ?t=s3cr%26t%2F%2B \"s3cr\\u0026t/+\" -----KEY-----\r\nAAAABBBB\r\n} s3c"
	const want = "s3*** *** ?t=*** \"***\" ***\r\n***\r\n} s3c"
	if got := mask.Text(text); got != want {
		t.Errorf("whole: %q", got)
	}
	for size := 1; size <= len(text); size++ {
		var got strings.Builder
		w := mask.Writer(&got)
		for piece := range slices.Chunk([]byte(text), size) {
			if n, err := w.Write(piece); n != len(piece) || err != nil {
				t.Fatal(n, err)
			}
		}
		if w.Close(); got.String() != want {
			t.Errorf("in writes of %d: %q", size, got.String())
		}
	}
}

func TestMostOfASecretIsMaskedAtTheEnd(t *testing.T) {
	var got strings.Builder
	w := NewMask("0123456789").Writer(&got)
	if _, err := w.Write([]byte("is 012345678")); err != nil || w.Close() != nil || got.String() != "is ***" {
		t.Errorf("%q, %v", got.String(), err)
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	file := func(name, content string) config.Secret {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return config.Secret{Name: name, File: path}
	}
	t.Setenv("WASCHED_TEST_TOKEN", "from env")
	env, _, err := ReadAll([]config.Secret{{Name: "A", Env: "WASCHED_TEST_TOKEN"}, file("B", "\ufefftwo\nlines\r\n")})
	if want := []string{"A=from env", "B=two\nlines"}; err != nil || !slices.Equal(env, want) {
		t.Errorf("got %q, %v", env, err)
	}
	for want, s := range map[string]config.Secret{
		"is not set":            {Name: "C", Env: "WASCHED_TEST_UNSET"},
		"missing":               {Name: "D", File: filepath.Join(dir, "missing")},
		"is not a regular file": {Name: "E", File: dir},
		"is empty":              file("F", "\n"),
		"UTF-8":                 file("G", "\xff\xfea\x00"),
		"limit of 64KiB":        file("H", strings.Repeat("x", maxSize+1)),
	} {
		if _, err := Read(s); err == nil || !strings.HasPrefix(err.Error(), "secret "+s.Name+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", s.Name, err, want)
		}
	}
}

func TestASecretThatAnErrorEscapesOrCutsIsMasked(t *testing.T) {
	mask := NewMask("head.body..tail", "a\x01<\"b")
	for text, want := range map[string]string{
		`a\x01<"b and a\x01<\"b`: "*** and ***",
		"head...":                "***...",
		"head.body... at main":   "***... at main",
		"head.body..ta...":       "***...",
		"hea... head. head..":    "hea... head. head..",
	} {
		var got strings.Builder
		w := mask.Writer(&got)
		for i := range len(text) {
			_, _ = w.Write([]byte{text[i]}) // a Builder takes all
		}
		if w.Close(); got.String() != want || mask.Text(text) != want {
			t.Errorf("%s: got %q bytewise and %q whole, want %q", text, got.String(), mask.Text(text), want)
		}
	}
}
