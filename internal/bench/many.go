package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// many measures the daemon's memory with a thousand different scripts, all due at the same moment of each minute.
func many(ctx context.Context, l *lab) (rows []row, err error) {
	const count, target = 1000, 1e9
	for _, c := range []struct{ work, files string }{
		{"half Python and half JavaScript", "hello.py library.py hello.js request.mjs"},
		{"all Python with json, re, datetime and urllib", "library.py"},
	} {
		peak, err := l.peakOfScripts(ctx, count, strings.Fields(c.files))
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{
			work: "peak resident memory with 1,000 different scripts each minute, " + c.work, ours: megabytes(peak),
			target: "under " + megabytes(target), met: peak < target,
		})
	}
	return rows, nil
}

func (l *lab) peakOfScripts(ctx context.Context, count int, kinds []string) (peak int64, err error) {
	server := ordersServer()
	defer server.Close()
	var file strings.Builder
	for i := range count {
		kind := kinds[i%len(kinds)]
		name := fmt.Sprint("script", i, "-of-", len(kinds))
		text, err := os.ReadFile("guests/scripts/" + kind)
		if err == nil {
			err = os.WriteFile(filepath.Join(l.dir, name+filepath.Ext(kind)), fmt.Appendf(text, "%q\n", name), 0o666)
		}
		if err != nil {
			return 0, err
		}
		fmt.Fprintf(&file, "[jobs.%s]\nschedule = '* * * * *'\nargs = [%q]\nhosts = [%[2]q]\n", name, server.URL)
	}
	dir, err := l.project(ctx, file.String())
	if err != nil {
		return 0, err
	}
	err = l.withDaemon(ctx, dir, func(p *process) error {
		for ran := 0; ran < 3*count; {
			log, err := p.observe(time.Minute)
			records, failure := successes(log)
			if ran += len(records); err != nil || failure != nil {
				return cmp.Or(err, failure)
			}
			if _, rest, failed := bytes.Cut(log, []byte(`"level":"error"`)); failed {
				return fmt.Errorf("a run failed: %.1000s", rest)
			}
		}
		peak, err = p.peakResident()
		return err
	})
	return peak, err
}
