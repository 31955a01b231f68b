package sqlite

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/scheduler/journal"
)

// reader answers from the tables with the tail laid over them. It has its own
// connection and tail, so that no read holds up a commit.
type reader struct {
	conn *conn
	tail tail
	*format
}

// format is how the blobs of a database are read.
type format struct {
	heading func(record []byte) (status, job []byte)
	record  func(run int64, blob []byte) (journal.Record, error)
	state   func(job string, blob []byte) (journal.JobState, error)
	lines   func(pieces []byte) ([]journal.Line, error)
	// complete adds to a snapshot what its states do not hold.
	complete func(context.Context, *reader, *journal.Snapshot) error
	values   func(c *conn, job string, into journal.Values) error
}

var currentFormat = &format{codec.Heading, codec.DecodeRecord, codec.DecodeProgress, joinPieces, loadQueued, readValues}

// view calls read while the tables and r.tail show the same, latest commit.
func (r *reader) view(read func() error) error {
	return r.conn.transact(beginRead, func() error {
		if err := r.tail.catchUp(r.conn); err != nil {
			return err
		}
		return read()
	})
}

func (r *reader) load(ctx context.Context) (s journal.Snapshot, err error) {
	s.LastRun = r.tail.lastRun
	var malformed error
	add := func(job string, blob []byte) {
		state, err := r.state(job, blob)
		s.Jobs, malformed = append(s.Jobs, state), cmp.Or(malformed, err)
	}
	var job string
	var state []byte
	for err := range r.conn.rows(`SELECT job, state FROM jobs`, nil, &job, &state) {
		if err != nil {
			return s, err
		}
		if r.tail.states[job] == nil {
			add(job, state)
		}
	}
	for job, state := range r.tail.states {
		if *state != nil {
			add(job, *state)
		}
	}
	slices.SortFunc(s.Jobs, func(a, b journal.JobState) int { return cmp.Compare(a.Job, b.Job) })
	s.Running, err = r.history(ctx, journal.Query{Status: journal.Running})
	if err = cmp.Or(err, malformed); err != nil {
		return s, err
	}
	slices.Reverse(s.Running)
	err = r.complete(ctx, r, &s)
	return s, err
}

func loadQueued(_ context.Context, r *reader, s *journal.Snapshot) error {
	var job string
	var seq int64
	var blob []byte
	for err := range r.conn.rows(`SELECT job, seq, entry FROM queued ORDER BY job, seq`, nil, &job, &seq, &blob) {
		if err != nil {
			return err
		}
		q, err := codec.DecodeQueued(job, seq, blob)
		if err != nil {
			return err
		}
		s.Queued = append(s.Queued, q)
	}
	return nil
}

// search gathers encoded records for a query.
type search struct {
	*reader
	query       journal.Query
	first, last int64 // the run ids that may match
	limit       int
	found       []item
}

func (r *reader) history(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	s := search{reader: r, query: q, first: max(q.After, 0) + 1, last: math.MaxInt64, limit: math.MaxInt}
	if q.Before != 0 {
		s.last = max(q.Before, 1) - 1
	}
	if q.Limit > 0 {
		s.limit = q.Limit
	}
	if q.After >= s.last {
		return nil, nil
	}
	folded := s.byBlock
	if q.Job != "" {
		folded = s.byJob
	}
	if err := folded(ctx); err != nil {
		return nil, err
	}
	for run, c := range r.tail.runs {
		if c.record != nil && s.covers(run) {
			s.offer(run, c.record)
		}
	}
	slices.SortFunc(s.found, func(a, b item) int { return cmp.Compare(b.run, a.run) })
	var records []journal.Record
	for _, it := range s.found[:min(s.limit, len(s.found))] {
		record, err := r.record(it.run, it.value)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func (s *search) covers(run int64) bool { return s.first <= run && run <= s.last }

// current reports whether a folded run is in range, and not out of date.
func (s *search) current(run int64) bool { return s.covers(run) && !s.tail.runs[run].hides() }

func (s *search) wants(status []byte) bool {
	return s.query.Status == "" || string(status) == string(s.query.Status)
}

func (s *search) offer(run int64, record []byte) {
	if status, job := s.heading(record); s.wants(status) && (s.query.Job == "" || string(job) == s.query.Job) && s.inTime(run, record) {
		s.found = append(s.found, item{run, record})
	}
}

// inTime lets a malformed record pass, to be refused with the others.
func (s *search) inTime(run int64, blob []byte) bool {
	if s.query.Since.IsZero() && s.query.Until.IsZero() {
		return true
	}
	record, err := s.record(run, blob)
	return err != nil || s.query.Matches(&record)
}

// byBlock finds the newest folded records of any job.
func (s *search) byBlock(ctx context.Context) error {
	query := `SELECT runs FROM blocks WHERE block BETWEEN ? AND ? ORDER BY block DESC`
	in := args{s.first >> blockShift, s.last >> blockShift}
	if s.query.Status != "" {
		query = `SELECT runs FROM status_blocks s CROSS JOIN blocks USING (block)
			WHERE s.block BETWEEN ? AND ? AND status = ? ORDER BY s.block DESC`
		in = append(in, string(s.query.Status))
	}
	return s.scan(ctx, query, in, func(it item) error {
		if s.current(it.run) {
			s.offer(it.run, decodeEntry(it.value).record)
		}
		return nil
	})
}

// byJob finds the newest folded records of one job.
func (s *search) byJob(ctx context.Context) error {
	const query = `SELECT runs FROM job_runs WHERE job = ? AND span BETWEEN ? AND ? ORDER BY span DESC`
	var block []item
	return s.scan(ctx, query, args{s.query.Job, s.first >> spanShift, s.last >> spanShift}, func(it item) (err error) {
		if !s.wants(it.value) || !s.current(it.run) {
			return nil
		}
		if len(block) == 0 || block[0].run>>blockShift != it.run>>blockShift {
			block, err = s.conn.list(block, selectBlock, it.run>>blockShift)
		}
		s.offer(it.run, find(block, it.run).record)
		return err
	})
}

// scan visits the lists that a query selects, each backwards, until enough is found.
func (s *search) scan(ctx context.Context, query string, in args, visit func(item) error) error {
	var list []byte
	var items []item
	for err := range s.conn.rows(query, in, &list) {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			items, err = appendItems(items[:0], list)
		}
		if err != nil {
			return err
		}
		for _, it := range slices.Backward(items) {
			if err := visit(it); err != nil || len(s.found) == s.limit {
				return err
			}
		}
	}
	return nil
}

func find(block []item, run int64) entry {
	for _, it := range block {
		if it.run == run {
			return decodeEntry(it.value)
		}
	}
	return entry{}
}

// pieces returns those of a run's log and its data.
func (r *reader) pieces(run int64) ([]byte, error) {
	var en entry
	c := r.tail.runs[run]
	if !c.dropped {
		block, err := r.conn.list(nil, selectBlock, run>>blockShift)
		if err != nil {
			return nil, err
		}
		en = find(block, run)
	}
	if en.record == nil && c.record == nil {
		return nil, nil
	}
	var spilled, pieces []byte
	if en.spilled {
		for err := range r.conn.rows(`SELECT pieces FROM logs WHERE run = ? ORDER BY seq`, args{run}, &pieces) {
			if err != nil {
				return nil, err
			}
			spilled = join(spilled, pieces)
		}
	}
	return slices.Concat(spilled, en.pieces, c.pieces), nil
}
