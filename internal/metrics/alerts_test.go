package metrics

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A watch scrapes a rig as Prometheus would, and notes which alerts must fire when.
type watch struct {
	*rig
	began   time.Time
	every   time.Duration
	down    bool
	scrapes []series
	checks  []map[string]any
}

// pass lets time go by, and then expects these alerts and no others: "Name" or "Name job".
func (w *watch) pass(span time.Duration, alerts ...string) {
	for range span / w.every {
		scraped := series{}
		if !w.down {
			scraped = w.scrape()
		}
		w.scrapes = append(w.scrapes, scraped)
		time.Sleep(w.every)
	}
	var samples []map[string]any
	for _, alert := range alerts {
		name, job, _ := strings.Cut(alert, " ")
		labels := strings.ReplaceAll(fmt.Sprintf(`{alertname="Wasched%s",job_name=%q}`, name, job), `,job_name=""`, "")
		samples = append(samples, map[string]any{"labels": labels, "value": 1})
	}
	w.checks = append(w.checks, map[string]any{
		"expr":      `count by (alertname, job_name) (ALERTS{alertstate="firing"})`,
		"eval_time": seconds(time.Since(w.began) - w.every), "exp_samples": samples,
	})
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.0fs", d.Seconds()) }

// input writes the scrapes as promtool's series, whose time starts at zero.
func (w *watch) input() (input []map[string]string) {
	values := map[string][]string{}
	for i, scraped := range w.scrapes {
		values["up"] = append(values["up"], fmt.Sprint(min(len(scraped), 1)))
		for name, value := range scraped {
			if name = "wasched_" + name; values[name] == nil {
				values[name] = strings.Fields(strings.Repeat("stale ", len(w.scrapes)))
			}
			if strings.Contains(name, "_timestamp_") && value > 0 {
				value -= float64(w.began.Unix())
			}
			values[name][i] = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	for name, list := range values {
		name, labels, _ := strings.Cut(strings.TrimSuffix(name, "}"), "{")
		input = append(input, map[string]string{"series": name + `{job="wasched",` + labels + "}", "values": strings.Join(list, " ")})
	}
	return input
}

func (w *watch) outage(schedules string) {
	w.stop()
	w.down = true
	w.pass(40*time.Minute, "Down")
	w.down = false
	w.start(schedules)
}

// TestAlertRules gives promtool what a real scheduler's metrics were, scrape by scrape.
func TestAlertRules(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil && os.Getenv("WASCHED_TEST_ALL") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("promtool is not installed")
	}
	rules, err := filepath.Abs("../../packaging/alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	const often, daily = "jobs.a.schedule = 'every 10m'", "jobs.a = { schedule = '30 0 * * *', timezone = 'UTC', catch_up = 'none' }"
	many := manual()
	for i := range MaxJobs + 1 {
		many += manual("job" + strconv.Itoa(i))
	}
	for name, c := range map[string]struct {
		schedules string
		every     time.Duration
		play      func(*watch)
	}{
		"an outage after which the job catches up": {often, time.Minute, func(w *watch) {
			w.pass(15 * time.Minute)
			w.outage(often)
			w.pass(3*time.Minute, "SlotsMissed")
			w.pass(15 * time.Minute)
		}},
		"an outage over the only slot of the day": {daily, time.Minute, func(w *watch) {
			w.pass(15 * time.Minute)
			w.outage(daily)
			w.pass(time.Hour, "JobMissed a")
		}},
		"a new job that has not yet run": {manual("backup"), 30 * time.Minute, func(w *watch) {
			w.pass(time.Hour)
			w.pass(25 * time.Hour)
			w.pass(time.Hour, "BackupStale backup")
			_, err := w.scheduler.Trigger(w.Context(), "backup", time.Time{})
			w.must(err)
			w.pass(26 * time.Hour)
			w.pass(time.Hour, "BackupStale backup")
		}},
		"jobs that fail or cannot load": {"jobs.b.schedule = 'manual'\n" + often, time.Minute, func(w *watch) {
			w.fail.Store(true)
			w.faults = map[string]string{"b": "b.wasm is missing"}
			w.load("jobs.b.schedule = 'manual'\n" + often)
			w.pass(12*time.Minute, "JobFailing a", "JobCannotLoad b")
			w.fail.Store(false)
			w.pass(10*time.Minute, "JobCannotLoad b")
		}},
		"a job with no series": {many, time.Minute, func(w *watch) {
			w.faults = map[string]string{"job1000": "it is missing"}
			w.load(many)
			w.pass(time.Minute, "OtherJobsInTrouble")
			w.faults["job0"] = "it is missing"
			w.load(many)
			w.pass(time.Minute, "OtherJobsInTrouble", "JobCannotLoad job0")
		}},
		"a stop that takes long": {often, time.Minute, func(w *watch) {
			w.pass(time.Minute)
			w.stop()
			w.pass(3*time.Minute, "Down")
		}},
		"too few workers": {"workers = 1\n" + strings.ReplaceAll(manual("a", "b", "c", "d", "e"), "manual", "every 1m"), time.Minute, func(w *watch) {
			w.pass(10 * time.Minute)
			w.pass(10*time.Minute, "StartingLate")
		}},
		"a broken file": {often, time.Minute, func(w *watch) {
			w.problem = errors.New("it is empty")
			w.pass(9 * time.Minute)
			w.pass(2*time.Minute, "FileBroken")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := &watch{every: c.every}
			withRig(t, c.schedules, func(r *rig) {
				w.rig, w.began = r, time.Now()
				c.play(w)
			})
			// JSON is YAML too.
			test, err := json.Marshal(map[string]any{
				"rule_files": []string{rules}, "evaluation_interval": seconds(w.every),
				"tests": []any{map[string]any{"interval": seconds(w.every), "input_series": w.input(), "promql_expr_test": w.checks}},
			})
			path := filepath.Join(t.TempDir(), "test.yml")
			if err := errors.Join(err, os.WriteFile(path, test, 0o600)); err != nil {
				t.Fatal(err)
			}
			if output, err := exec.Command(promtool, "test", "rules", path).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
