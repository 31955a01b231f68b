package sqlite

import (
	"path/filepath"
	"slices"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/logcap"
	"github.com/wasched/wasched/scheduler/journal"
)

// foldLimit is the longest tail. A longer one makes folds cheaper for each run,
// but makes each fold, and a process's first read, take longer.
type foldLimit struct {
	rows int64
	size int
}

var defaultFoldLimit = foldLimit{rows: 1024, size: 4 << 20}

// maxBare bounds the states in the tail that no run is the cause of, as in a large reload.
// They are small but slow to fold, and gain nothing by waiting.
const maxBare = 500

// writer commits batches. Its tail, jobs and logs mirror the database, and are read
// again after a commit fails, since SQLite may or may not have taken it.
type writer struct {
	dir   string
	conn  *conn
	limit foldLimit

	tail    tail
	bare    int                   // about how many of its states came with no record and nothing waiting
	jobs    map[string]*retention // nil until start
	logs    logcap.Ledger
	tight   bool // the volume has little room
	bloated bool // a fold would give space back to the file system

	// Space that is used again and again.
	scratch      []byte
	piece, edits encoder
}

func newWriter(c *conn, path string) *writer {
	return &writer{dir: filepath.Dir(path), conn: c, limit: defaultFoldLimit}
}

// retention is what it takes to trim a job's records without reading them.
type retention struct {
	keep int
	// runs holds ascending ids. It is read when first needed, and until then the
	// tail has no edit of the job's runs.
	runs *[journal.Kinds][]int64
}

func (w *writer) commit(b *journal.Batch) error {
	return w.transact(func() error {
		if w.jobs == nil {
			if err := w.start(); err != nil {
				return err
			}
		}
		if err := w.translate(b); err != nil {
			return err
		}
		if err := w.queue(b); err != nil {
			return err
		}
		if err := w.changeValues(b.Changes); err != nil {
			return err
		}
		edits := slices.Clone([]byte(w.edits))
		if err := w.tail.add(edits); err != nil {
			return err
		}
		if w.tail.rows > w.limit.rows || w.tail.size > w.limit.size || w.tight && w.tail.size > tightSize || w.bare > maxBare {
			return w.fold()
		}
		return w.conn.exec(`INSERT INTO tail VALUES (?, ?)`, w.tail.rows, edits)
	})
}

// queue goes straight to its table, so that a long queue is never written twice.
func (w *writer) queue(b *journal.Batch) error {
	for _, job := range b.Forget {
		if err := w.conn.exec(`DELETE FROM queued WHERE job = ?`, job); err != nil {
			return err
		}
	}
	for _, q := range b.LastQueued() {
		var err error
		if q.Gone {
			err = w.conn.exec(`DELETE FROM queued WHERE job = ? AND seq = ?`, q.Job, q.Seq)
		} else {
			err = w.conn.exec(`REPLACE INTO queued VALUES (?, ?, ?)`, q.Job, q.Seq, codec.EncodeQueued(&q))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tidy does ahead of time what would otherwise hold up a commit.
func (w *writer) tidy() error {
	if err := w.transact(w.fold); err != nil {
		return err
	}
	return w.checkpoint()
}

func (w *writer) checkpoint() error { return w.conn.exec(`PRAGMA wal_checkpoint(PASSIVE)`) }

// untidy reports whether tidy is worth its time.
func (w *writer) untidy() bool {
	return w.bloated || w.tail.rows > defaultFoldLimit.rows/4 || w.tail.size > defaultFoldLimit.size/16
}

func (w *writer) transact(work func() error) error {
	err := w.conn.transact(beginWrite, work)
	if err != nil {
		w.tail, w.jobs, w.bloated = tail{}, nil, false
	}
	return err
}

// fold also lets go of forgotten jobs, and of the space that a huge batch took.
func (w *writer) fold() error {
	w.edits, w.piece, w.scratch, w.bare = nil, nil, nil, 0
	for job, state := range w.tail.states {
		if *state == nil {
			delete(w.jobs, job)
		}
	}
	if err := fold(w.conn, &w.tail, &w.logs); err != nil {
		return err
	}
	return w.mindSpace()
}

// start folds the tail that was left, and learns which jobs there are.
func (w *writer) start() error {
	if err := w.countLogs(); err != nil {
		return err
	}
	if err := w.tail.catchUp(w.conn); err != nil {
		return err
	}
	if err := w.fold(); err != nil {
		return err
	}
	w.jobs = map[string]*retention{}
	var job string
	var state []byte
	for err := range w.conn.rows(`SELECT job, state FROM jobs`, nil, &job, &state) {
		if err != nil {
			return err
		}
		w.jobs[job] = &retention{keep: codec.Keep(state)}
	}
	return nil
}

// translate turns a batch into w.edits, with the drops that retention asks for.
func (w *writer) translate(b *journal.Batch) error {
	w.edits = w.edits[:0]
	for _, job := range b.Forget {
		runs, err := w.runsOf(job)
		if err != nil {
			return err
		}
		for kind := range runs {
			w.trim(&runs[kind], 0)
		}
		w.edits.int(editForget)
		w.edits.text(job)
		w.bloated = true
	}
	w.edits.int(editLastRun)
	w.edits.int(b.LastRun)
	bare := -len(b.Records)
	for i := range b.Jobs {
		if len(b.Jobs[i].Waiting) == 0 {
			bare++
		}
		w.scratch = codec.AppendProgress(w.scratch[:0], &b.Jobs[i])
		w.edits.int(editState)
		w.edits.text(b.Jobs[i].Job)
		w.edits.bytes(w.scratch)
	}
	w.bare += max(bare, 0)
	for i := range b.Records {
		if err := w.put(&b.Records[i]); err != nil {
			return err
		}
	}
	for i := range b.Logs {
		w.scratch = codec.AppendLines(w.scratch[:0], b.Logs[i].Lines)
		w.putPiece(b.Logs[i].Run, b.Logs[i].Skip, w.scratch)
	}
	for i := range b.Data {
		w.scratch = codec.AppendData(w.scratch[:0], &b.Data[i])
		w.putPiece(b.Data[i].Run, codec.DataSkip, w.scratch)
	}
	for i := range b.Jobs {
		if err := w.retain(&b.Jobs[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) putPiece(run int64, skip int, blob []byte) {
	w.piece = w.piece[:0]
	w.piece.piece(skip, blob)
	w.edits.int(editPiece)
	w.edits.int(run)
	w.edits.bytes(w.piece)
}

func (w *writer) put(r *journal.Record) error {
	runs, err := w.runsOf(r.Job)
	if err != nil {
		return err
	}
	for kind, ids := range runs {
		i, found := len(ids), false
		if i > 0 && r.Run <= ids[i-1] {
			i, found = slices.BinarySearch(ids, r.Run)
		}
		switch belongs := journal.Kind(kind) == r.Status.Kind(); {
		case belongs && !found:
			runs[kind] = slices.Insert(ids, i, r.Run)
		case found && !belongs:
			runs[kind] = slices.Delete(ids, i, i+1)
		}
	}
	w.scratch = codec.AppendRecord(w.scratch[:0], r)
	w.edits.int(editRecord)
	w.edits.int(r.Run)
	w.edits.bytes(w.scratch)
	return nil
}

func (w *writer) retain(state *journal.JobState) error {
	job := w.job(state.Job)
	if state.Keep < job.keep {
		w.bloated = true
		if _, err := w.runsOf(state.Job); err != nil {
			return err
		}
	}
	job.keep = state.Keep
	if job.runs != nil { // else it has no more records, and no less room, than when last trimmed
		w.trim(&job.runs[journal.KindOK], job.keep)
		w.trim(&job.runs[journal.KindOther], job.keep)
	}
	return nil
}

func (w *writer) trim(ids *[]int64, keep int) {
	for ; len(*ids) > keep; *ids = (*ids)[1:] {
		w.edits.int(editDrop)
		w.edits.int((*ids)[0])
	}
}

func (w *writer) job(name string) *retention {
	job := w.jobs[name]
	if job == nil {
		job = &retention{}
		w.jobs[name] = job
	}
	return job
}

func (w *writer) runsOf(name string) (*[journal.Kinds][]int64, error) {
	job := w.job(name)
	if job.runs != nil {
		return job.runs, nil
	}
	job.runs = new([journal.Kinds][]int64)
	var list []byte
	var items []item
	for err := range w.conn.rows(`SELECT runs FROM job_runs WHERE job = ? ORDER BY span`, args{name}, &list) {
		if err == nil {
			items, err = appendItems(items[:0], list)
		}
		if err != nil {
			return nil, err
		}
		for _, it := range items {
			ids := &job.runs[journal.Status(it.value).Kind()]
			*ids = append(*ids, it.run)
		}
	}
	return job.runs, nil
}
