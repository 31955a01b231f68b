package config

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/calendar"
)

const (
	// maxName, in bytes, leaves NAME.wasm a legal file name everywhere.
	maxName = 200

	pluginSuffix = ".wasm"
	manualText   = "manual"
)

// Job is one entry of the file, with every default filled in.
type Job struct {
	Name    string // in Unicode form NFC, so that a job stays itself whichever editor saves it
	Rule    *calendar.Rule
	Zone    *time.Location
	Plugin  string // a name in the plugins folder: see [Job.SetPlugin]; empty if it has one of the next two
	Inline  *Inline
	Request *Request
	Exact   bool     // no script takes the place of a Plugin that is missing
	Args    []string // without argv[0]
	Env     []string // NAME=value, sorted
	Stdin   string
	Timeout time.Duration
	Memory  int64 // bytes
	Tmp     int64 // bytes in /tmp
	Enabled bool
	Sees    []string // patterns: see [Job.MaySee]
	Entry   string   // the export to call; empty for _start

	Dirs           []runtime.Mount // with absolute paths
	Hosts          []hostapi.Grant
	PrivateNetwork bool
	Secrets        []Secret // sorted

	Tags         []string // sorted
	Description  string
	After        []string // sorted; the Rule is then "manual"
	AfterFailure []string // sorted
	Hook         Secret   // zero if it has none
	Params       []string // sorted: variables, and [ArgsParam]
	Webhook      Webhook  // zero unless Policy.Notify
	scheduler.Policy
}

// NewJob returns a job that no file describes. It has the built-in defaults, the
// machine's zone and the rule "manual".
func NewJob(name string) *Job {
	job := builtInDefaults(machineZone())
	job.Name, job.Plugin = name, name+pluginSuffix
	job.Rule = manual(job.Zone)
	return &job
}

func manual(zone *time.Location) *calendar.Rule {
	rule, _ := calendar.Parse(manualText, zone) // a constant that parses
	return rule
}

func builtInDefaults(zone *time.Location) Job {
	return Job{
		Zone: zone, Timeout: runtime.DefaultTimeout, Memory: runtime.DefaultMemory, Tmp: runtime.DefaultTmp, Enabled: true,
		Policy: scheduler.Policy{RetryDelay: scheduler.DefaultRetryDelay, MinWake: scheduler.DefaultMinWake, Keep: scheduler.DefaultKeep},
	}
}

// Plan returns the job as a scheduler sees it.
func (j *Job) Plan(executor scheduler.Executor) scheduler.Job {
	job := scheduler.Job{Name: j.Name, Executor: executor, Timeout: j.Timeout, Memory: j.Memory, Disabled: !j.Enabled, After: j.After, Policy: j.Policy}
	job.AfterFailure = j.AfterFailure
	job.SelfTimed = true // by the sandbox, from the start of the guest
	if len(j.After) == 0 {
		job.Rule = j.Rule
	}
	return job
}

// When returns the job's schedule as it is written or, if it has none, what starts it.
func (j *Job) When() string {
	if starters := j.starters(); starters != nil && j.Rule.String() == manualText {
		return strings.Join(starters, "; ")
	}
	return j.Rule.String()
}

// Describe returns in English when the job runs: "weekdays at 09:00", "after export".
func (j *Job) Describe() string {
	starters := j.starters()
	if starters == nil {
		return j.Rule.Describe()
	} else if j.Rule.String() != manualText {
		starters = slices.Insert(starters, 0, j.Rule.Describe())
	}
	return strings.Join(starters, "; ")
}

// HasTag reports whether the job has one of tags, in any letter case.
func (j *Job) HasTag(tags []string) bool {
	return slices.ContainsFunc(j.Tags, func(own string) bool {
		return slices.ContainsFunc(tags, func(tag string) bool { return strings.EqualFold(own, norm.NFC.String(tag)) })
	})
}

// Equal reports whether j and o have the same values. A reworded schedule is a change,
// because its words are shown; [calendar.Rule.Key] tells whether its slots moved.
func (j *Job) Equal(o *Job) bool {
	if j == nil || o == nil {
		return j == o
	}
	a, b := *j, *o
	a.Rule, b.Rule, a.Zone, b.Zone = nil, nil, nil, nil
	return reflect.DeepEqual(a, b) && j.Rule.String() == o.Rule.String() && j.Rule.Key() == o.Rule.Key() && j.Zone.String() == o.Zone.String()
}

// MaySee reports whether j's schedule queries may read the named job: j itself, or one
// that matches a pattern of its `sees` grant.
func (j *Job) MaySee(name string) bool {
	name = norm.NFC.String(name)
	return name == j.Name || slices.ContainsFunc(j.Sees, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // patterns are checked at load
		return matched
	})
}

// ValidName returns an error unless name can be a job's: letters and digits of any
// script, "-" and "_".
func ValidName(name string) error {
	if name == "" {
		return errors.New("a job's name cannot be empty")
	}
	if len(name) > maxName {
		return fmt.Errorf("a job's name is at most %d bytes long, and this one has %d", maxName, len(name))
	}
	for i, r := range name {
		if !inName(r) || i == 0 && unicode.IsMark(r) {
			return fmt.Errorf(`a job's name cannot have %q: use letters, digits, "-" and "_"%s`, string(r), likelyName(name))
		}
	}
	return nil
}

// inName counts marks as letters, because scripts such as Devanagari write vowels with them.
func inName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '-' || r == '_'
}

func likelyName(name string) string {
	words := strings.FieldsFunc(strings.TrimSuffix(name, pluginSuffix), func(r rune) bool { return !inName(r) })
	if likely := strings.Join(words, "-"); likely != "" && likely != name {
		return fmt.Sprintf(", as in %q", likely)
	}
	return ""
}
