package journal

import (
	"context"
	"strconv"
	"strings"
)

// MaxOutput is the size in bytes of the largest [Outcome.Output].
const MaxOutput = 1 << 20

// Input is what one run is given besides its job's settings. It is shared, and never changed.
type Input struct {
	// Args take the place of the job's, if HasArgs.
	Args    []string
	HasArgs bool
	Env     []string // NAME=value, over the job's
	Stdin   []byte   // nil leaves the job's own
	Parents []Parent // by name
	// HasProof says that Stdin holds the secret of the job's hook, which the run must then mask.
	HasProof bool
}

// Parent is a run that another follows.
type Parent struct {
	Job    string
	Run    int64 // 0 if it is from before runs had outputs
	Output []byte
}

// Size returns the bytes that it carries. A nil Input has none.
func (in *Input) Size() (size int64) {
	if in == nil {
		return 0
	}
	for _, texts := range [...][]string{in.Args, in.Env} {
		for _, text := range texts {
			size += int64(len(text)) + 1
		}
	}
	for _, parent := range in.Parents {
		size += int64(len(parent.Output))
	}
	return size + int64(len(in.Stdin))
}

// ParentRuns returns the ids of its parents.
func (in *Input) ParentRuns() RunIDs {
	var ids []string
	for i := 0; in != nil && i < len(in.Parents); i++ {
		if run := in.Parents[i].Run; run != 0 {
			ids = append(ids, strconv.FormatInt(run, 10))
		}
	}
	return RunIDs(strings.Join(ids, " "))
}

// RunIDs is decimal ids with spaces between them. Unlike a slice, it leaves records comparable.
type RunIDs string

// List returns each id.
func (ids RunIDs) List() []string { return strings.Fields(string(ids)) }

// Data is a run's input and output, which are kept with its final record as its log is.
type Data struct {
	Run    int64
	Input  *Input
	Output []byte
}

// Size returns the bytes of both.
func (d Data) Size() int64 { return d.Input.Size() + int64(len(d.Output)) }

// DataReader is a [Journal] that keeps [Batch.Data]. Runs get their inputs from any journal.
type DataReader interface {
	// Data returns neither an input nor an output if the run has none, or they are no longer kept.
	Data(ctx context.Context, run int64) (Data, error)
}

// DataOf reads a run's data, if the journal keeps any.
func DataOf(ctx context.Context, j Journal, run int64) (Data, error) {
	if reader, keeps := j.(DataReader); keeps {
		return reader.Data(ctx, run)
	}
	return Data{Run: run}, nil
}

// Data implements [DataReader].
func (m *Memory) Data(_ context.Context, id int64) (Data, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if run := m.runs[id]; run != nil && run.data != nil {
		return *run.data, nil
	}
	return Data{Run: id}, nil
}
