// Package config turns schedules.toml into checked values.
//
// A file is accepted whole or not at all. A refusal lists the mistakes, one a line and in
// the order of the file, each with its line, job and key:
//
//	schedules.toml:14: job "backup": unknown key "timout" (did you mean "timeout"?)
//
// Jobs share rules, zones and the slices they inherit from [defaults], so nothing that
// this package returns may be modified in place.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler"
)

const maxFileSize = 32 << 20

// File is a checked configuration file.
type File struct {
	Path        string         // as it was given
	Dir         string         // the absolute folder of the file, where relative paths start
	Zone        *time.Location // the top level's
	Workers     int            // runs at once
	TotalMemory int64          // the sum of their budgets
	Jobs        []*Job         // in the order of the file

	byName  map[string]*Job
	inlines map[string]textPlace // by job
}

// Job returns the job of that name, or an error that suggests a near one.
func (f *File) Job(name string) (*Job, error) {
	if job := f.Find(name); job != nil {
		return job, nil
	}
	return nil, fmt.Errorf("%s has no job %s%s", f.Path, quote(name), spell.Suggest(name, f.Names()))
}

// Find returns the job of that name, or nil. A nil File has no jobs.
func (f *File) Find(name string) *Job {
	if f == nil {
		return nil
	}
	return f.byName[norm.NFC.String(name)]
}

// Names returns the jobs' names, in the order of the file.
func (f *File) Names() []string {
	return each(f.Jobs, func(job *Job) string { return job.Name })
}

// Limits returns the file's bounds on what runs at once.
func (f *File) Limits() scheduler.Limits {
	return scheduler.Limits{Workers: f.Workers, Memory: f.TotalMemory}
}

// Load reads and checks the file at path.
func Load(path string) (*File, error) { return LoadIn(path, nil) }

// LoadIn is Load for a cluster: see [ParseIn].
func LoadIn(path string, zone *time.Location) (*File, error) {
	data, err := Read(path)
	if err != nil {
		return nil, err
	}
	return ParseIn(path, data, zone)
}

// Read returns the bytes of the file at path, and refuses more than 32 MiB of them.
// The error for a missing file matches [fs.ErrNotExist].
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w: create one with `wasched init`, or name another with --config", path, fs.ErrNotExist)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()

	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	return data, cmp.Or(err, checkSize(path, data))
}

func checkSize(path string, data []byte) error {
	if len(data) > maxFileSize {
		return fmt.Errorf("%s: the file is over the limit of %s", path, spell.FormatSize(maxFileSize))
	}
	return nil
}

// Parse checks data as the contents of the file at path, which it does not open. It puts the
// folders of the enabled jobs through check, unless that is nil.
func Parse(path string, data []byte, check DirCheck) (*File, error) {
	return parse(path, data, nil, check)
}

// ParseIn is Parse for a cluster, whose zone takes the place of the machine's.
func ParseIn(path string, data []byte, zone *time.Location) (*File, error) {
	return parse(path, data, zone, nil)
}

func parse(path string, data []byte, clusterZone *time.Location, check DirCheck) (*File, error) {
	if err := checkSize(path, data); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	doc, err := parseDocument(path, data)
	if err != nil {
		return nil, err
	}
	d := newDecoder(doc, dir, check)
	if d.clustered = clusterZone != nil; d.clustered {
		return d.file(clusterZone)
	}
	return d.file(machineZone())
}
