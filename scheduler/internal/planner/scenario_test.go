package planner

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

// epoch is when every test of the planner begins: a Monday, at noon.
var epoch = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

const linger = 30 * 24 * time.Hour

// TestScenarios plays the files in testdata. A line at the margin is a command
// (see stage.do), and the indented lines below it are what the planner did.
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want := strings.ReplaceAll(string(must(os.ReadFile(file))), "\r\n", "\n")
			got := play(t, want)
			if *update {
				if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if got != want {
				t.Errorf("the transcript differs; if this one is right, run go test -run Scenarios -update:\n%s", got)
			}
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func play(t *testing.T, script string) string {
	var (
		out strings.Builder
		s   *stage
	)
	for line := range strings.Lines(script) {
		if line[0] == ' ' {
			continue
		}
		out.WriteString(line)
		switch line[0] {
		case '=': // a heading starts afresh
			s = &stage{t: t, out: &out, now: epoch, journal: journal.NewMemory(), parts: map[string]*part{}}
		case '#', '\n':
		default:
			verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
			s.do(verb, rest)
		}
	}
	return out.String()
}

// stage drives a planner as the loop does, with runs that only take time.
type stage struct {
	t       *testing.T
	out     *strings.Builder
	now     time.Time
	journal *journal.Memory
	planner *Planner
	jobs    []*work.Job
	limits  work.Limits
	parts   map[string]*part
	runs    []*performance
}

// part is how a job's runs behave.
type part struct {
	took, wake time.Duration
	echo       bool     // its output is its input, or else its due time
	results    []string // of the next runs; then ok
}

type performance struct {
	claim *Claim
	left  time.Duration
}

func (s *stage) do(verb, rest string) {
	rest, input, hasInput := strings.Cut(rest, " < ")
	words := append(strings.Fields(rest), "", "", "")
	switch verb {
	case "job": // NAME | SCHEDULE | KEY=VALUE...; like limits and remove, it edits the file
		s.define(strings.Split(rest+"||", "|"))
		return
	case "limits":
		must(fmt.Sscanf(rest, "workers=%d memory=%d", &s.limits.Workers, &s.limits.Memory))
		return
	case "remove":
		s.jobs = slices.DeleteFunc(s.jobs, func(j *work.Job) bool { return j.Name == rest })
		return
	case "boot": // a new process; any earlier one was killed, so long ago
		s.now, s.runs = s.now.Add(signed(cmp.Or(rest, "0s"))), nil
		s.planner = New(must(s.journal.Load(s.t.Context())), Config{Linger: linger}, s.now)
		s.planner.SetLimits(s.limits)
		s.planner.Sync(s.jobs)
		s.planner.Begin()
	case "reload":
		s.planner.SetLimits(s.limits)
		s.planner.Sync(s.jobs)
	case "wait":
		s.wait(signed(rest))
	case "clock": // a step, or a suspend: no time passes for the runs
		s.now = s.now.Add(signed(rest))
		s.planner.Advance(s.now)
	case "stop":
		s.planner.Stop()
	case "pause":
		must(0, s.planner.Pause(rest))
	case "resume":
		must(0, s.planner.Resume(rest))
	case "trigger": // NAME, and perhaps how long ago it is due
		var ask work.Ask
		if words[1] != "" {
			ask.Due = s.now.Add(signed(words[1]))
		}
		if hasInput {
			ask.Input = &journal.Input{Stdin: []byte(input)}
		}
		s.say("promised #%d", must(s.planner.Trigger(words[0], ask)))
	case "hook": // NAME, and perhaps its keys
		s.say("promised #%d", must(s.planner.Hook(words[0], &journal.Input{Stdin: []byte(input)}, strings.FieldsFunc(words[1], func(r rune) bool { return r == ',' }))))
	case "backfill": // NAME FROM TO, and perhaps how many in parallel
		b := work.Backfill{From: s.now.Add(signed(words[1])), To: s.now.Add(signed(words[2])), Parallel: must(strconv.Atoi(cmp.Or(words[3], "1")))}
		if progress, err := s.planner.Backfill(words[0], b); err != nil {
			s.say("refused: %v", err)
		} else {
			s.say("backfill #%d, of %d slots", progress.Origin, progress.Total)
		}
	case "progress": // NAME ID
		progress := must(s.planner.Progress(words[0], journal.Origin(must(strconv.Atoi(words[1]))), true))
		s.say("%d of %d pending, and %d failed", progress.Pending, progress.Total, progress.Failed)
	case "data":
		data := must(s.journal.Data(s.t.Context(), int64(must(strconv.Atoi(rest)))))
		s.say("kept%s, and the output %q", given(data.Input), data.Output)
	case "cancel":
		if id, err := strconv.ParseInt(rest, 10, 64); err == nil {
			s.say("found: %t", s.planner.CancelRun(id) == nil)
		} else {
			s.say("canceled: %d", must(s.planner.Cancel(rest)))
		}
	case "status":
		status := must(s.planner.Status(rest))
		s.say("%s", strings.TrimSuffix(fmt.Sprintf("%s; %d waiting for %s", status.Standing, status.Waiting, status.WaitsFor), " for "))
	case "history":
		records := must(s.journal.History(s.t.Context(), journal.Query{Job: rest}))
		s.say("%s", spell.Count(len(records), "record"))
		for _, r := range records {
			fmt.Fprintf(s.out, "           %s\n", s.describe(r))
		}
	default:
		s.t.Fatalf("unknown command %q", verb)
	}
	s.settle()
}

func signed(text string) time.Duration {
	if back, ok := strings.CutPrefix(text, "-"); ok {
		return -signed(back)
	}
	if text == "0s" {
		return 0
	}
	return must(spell.Duration(strings.TrimPrefix(text, "+")))
}

func (s *stage) define(fields []string) {
	job, p := &work.Job{Name: strings.TrimSpace(fields[0])}, &part{}
	if schedule := strings.TrimSpace(fields[1]); schedule != "" {
		job.Rule = must(calendar.Parse(schedule, time.UTC))
	}
	durations := map[string]*time.Duration{
		"took": &p.took, "wake": &p.wake, "max_late": &job.MaxLate, "jitter": &job.Jitter,
		"timeout": &job.Timeout, "retry_delay": &job.RetryDelay, "min_wake": &job.MinWake,
	}
	for _, setting := range strings.Fields(fields[2]) {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "overlap":
			job.Overlap = work.Overlap(slices.Index([]string{"skip", "queue", "replace", "allow"}, value))
		case "catch_up":
			job.CatchUp = work.CatchUp(slices.Index([]string{"once", "all", "none"}, value))
		case "except":
			job.Rule = job.Rule.Within(calendar.Window{Except: must(calendar.ParseHolidays(value))})
		case "lock":
			job.Lock = value
		case "after":
			job.After = strings.Split(value, ",")
		case "after_failure":
			job.AfterFailure = strings.Split(value, ",")
		case "echo":
			p.echo = true
		case "results":
			p.results = strings.Split(value, ",")
		case "retries":
			job.Retries = must(strconv.Atoi(value))
		case "keep":
			job.Keep = must(strconv.Atoi(value))
		case "memory":
			job.Memory = int64(must(strconv.Atoi(value)))
		case "notify":
			job.Notify = true
		case "loading":
			job.Loading = true
		case "fault":
			job.Fault = value
		case "disabled":
			job.Disabled = true
		default:
			*durations[key] = signed(value)
		}
	}
	s.parts[job.Name] = p
	if i := slices.IndexFunc(s.jobs, func(j *work.Job) bool { return j.Name == job.Name }); i >= 0 {
		s.jobs[i] = job
	} else {
		s.jobs = append(s.jobs, job)
	}
}

func (s *stage) wait(d time.Duration) {
	for d > 0 {
		step := min(d, time.Second)
		if at := s.planner.WakeAt(); !at.IsZero() {
			step = min(step, at.Sub(s.now))
		}
		for _, run := range s.runs {
			step = min(step, run.left)
		}
		if step <= 0 {
			s.t.Fatalf("at %v the planner asks to be woken at %v", s.now, s.planner.WakeAt())
		}
		for _, run := range s.runs {
			run.left -= step
		}
		s.now, d = s.now.Add(step), d-step
		s.planner.Advance(s.now)
		s.settle()
	}
}

// settle plans, commits and acts until nothing more happens at this instant.
func (s *stage) settle() {
	for again := true; again; {
		plan := s.planner.Plan()
		if err := s.journal.Commit(s.t.Context(), plan.Batch); err != nil {
			s.t.Fatal(err)
		}
		for _, warning := range plan.Warnings {
			s.say("warning: %s", warning)
		}
		for _, name := range plan.Batch.Forget {
			s.say("%s forgotten", name)
		}
		for _, r := range plan.Final {
			s.say("%s", s.describe(r))
		}
		for _, c := range plan.Starts {
			s.say("%s%s", s.describe(c.Record()), given(c.Input))
			s.runs = append(s.runs, &performance{c, s.parts[c.Job].took})
		}
		for notices := s.planner.Notices(); len(notices) > 0; notices = s.planner.Notices() {
			notice := slices.MinFunc(notices, func(a, b journal.Notice) int { return cmp.Compare(a.Run, b.Run) })
			s.say("news: %s, by %s", notice.Event, s.describe(notice.Record))
			s.planner.Delivered(notice)
		}
		before := len(s.runs)
		s.runs = slices.DeleteFunc(s.runs, func(run *performance) bool {
			canceled := slices.Contains(plan.Cancels, run.claim)
			if canceled || run.left == 0 {
				s.planner.End(run.claim, s.result(run.claim, canceled), Span{Started: run.claim.Started, Ended: s.now})
			}
			return canceled || run.left == 0
		})
		again = len(s.runs) < before
	}
}

func (s *stage) result(c *Claim, canceled bool) (result journal.Outcome) {
	if canceled {
		return journal.Outcome{Err: errors.New("interrupted")}
	}
	p := s.parts[c.Job]
	if len(p.results) > 0 {
		result.Status, p.results = journal.Status(p.results[0]), p.results[1:]
	}
	if p.wake > 0 {
		result.Wake = s.now.Add(p.wake)
	}
	if p.echo {
		result.Output = []byte(stamp(c.Due))
	}
	if in := c.Input; p.echo && in != nil {
		result.Output = in.Stdin
		for _, parent := range in.Parents {
			result.Output = slices.Concat(result.Output, parent.Output)
		}
	}
	return result
}

// given describes an input, if it has any bytes.
func given(in *journal.Input) (text string) {
	if in.Size() == 0 {
		return ""
	}
	if in.Stdin != nil {
		text = fmt.Sprintf(" < %.100s", strings.TrimSpace(string(in.Stdin)))
	}
	for _, parent := range in.Parents {
		text += fmt.Sprintf(" < %s #%d %q", parent.Job, parent.Run, parent.Output)
	}
	return text
}

func (s *stage) describe(r journal.Record) string {
	text := fmt.Sprintf("%s #%d %s", r.Job, r.Run, r.Status)
	if r.Status == journal.Running || r.Count > 0 {
		text += ", due " + stamp(r.Due)
		if r.Count > 1 {
			text += fmt.Sprintf(" to %s (%d slots)", stamp(r.LastDue), r.Count)
		}
		if r.Cause != journal.Schedule {
			text += ", " + string(r.Cause)
		}
		if r.Attempt > 1 {
			text += fmt.Sprintf(", attempt %d", r.Attempt)
		}
	}
	if r.Error != "" {
		text += ": " + r.Error
	}
	return text
}

func (s *stage) say(format string, args ...any) {
	fmt.Fprintf(s.out, "  %s %s\n", stamp(s.now), fmt.Sprintf(format, args...))
}

func stamp(t time.Time) string {
	if t = t.UTC(); t.Format(time.DateOnly) != epoch.Format(time.DateOnly) {
		return t.Format("Jan 2 15:04:05.999")
	}
	return t.Format("15:04:05.999")
}
