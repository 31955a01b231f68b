package sqlite

// The kinds of edit. Their numbers are part of the format.
const (
	editLastRun = iota + 1
	editForget
	editState
	editRecord
	editPiece
	editDrop
)

// tail is the sum of the edits since the last fold. It holds views of them.
type tail struct {
	folds   int64
	rows    int64 // also the seq of the last, since a fold empties the table
	size    int
	lastRun int64
	states  map[string]*[]byte // a nil state is a forgotten job
	runs    map[int64]change
}

// change is what the tail does to one run.
type change struct {
	dropped bool   // what was folded of it is void
	record  []byte // nil unless it has a new one
	pieces  []byte
}

// hides reports whether the record that was folded is out of date.
func (c change) hides() bool { return c.dropped || c.record != nil }

func (t *tail) reset(folds, lastRun int64) {
	*t = tail{
		folds:   folds,
		lastRun: lastRun,
		states:  map[string]*[]byte{},
		runs:    make(map[int64]change, len(t.runs)),
	}
}

// catchUp reads the rows that t lacks. The caller is in a transaction.
func (t *tail) catchUp(c *conn) error {
	var folds, lastRun int64
	if err := c.get(`SELECT folds, last_run FROM meta`, nil, &folds, &lastRun); err != nil {
		return err
	}
	if t.runs == nil || folds != t.folds {
		t.reset(folds, lastRun)
	}
	var edits []byte
	for err := range c.rows(`SELECT edits FROM tail WHERE seq > ? ORDER BY seq`, args{t.rows}, &edits) {
		if err == nil {
			err = t.add(edits)
		}
		if err != nil {
			*t = tail{}
			return err
		}
	}
	return nil
}

// add applies one row, which must not change afterwards.
func (t *tail) add(edits []byte) error {
	t.rows++
	t.size += len(edits)
	d := decoder{rest: edits}
	for d.more() {
		switch d.int() {
		case editLastRun:
			t.lastRun = max(t.lastRun, d.int())
		case editForget:
			t.setState(d.bytes(), nil)
		case editState:
			t.setState(d.bytes(), d.bytes())
		case editRecord:
			run := d.int()
			c := t.runs[run]
			c.record = d.bytes()
			t.runs[run] = c
		case editPiece:
			run := d.int()
			c := t.runs[run]
			c.pieces = join(c.pieces, d.bytes())
			t.runs[run] = c
		case editDrop:
			t.runs[d.int()] = change{dropped: true}
		default:
			d.fail()
		}
	}
	return d.err
}

// setState goes through a pointer, because assigning to the map would copy the
// name each time.
func (t *tail) setState(job, state []byte) {
	p := t.states[string(job)]
	if p == nil {
		p = new([]byte)
		t.states[string(job)] = p
	}
	*p = state
}

// join appends b to a, but copies nothing for the many logs of one piece.
func join(a, b []byte) []byte {
	if len(a) == 0 {
		return b
	}
	return append(a, b...)
}
