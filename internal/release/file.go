package release

import (
	"os"
	"time"

	"github.com/wasched/wasched/internal/config"
)

// settle is how long a file that is written in place must stand still to count as whole.
// Nothing marks the end of a save, and half a file may be valid: schedules that are cut
// between two lines, or a module between two sections. It is also the coarsest step of any
// file system's clock (FAT's), within which two writes can leave the same times.
const settle = 2 * time.Second

// tracked is what a loader knows of one path.
type tracked struct {
	path   string
	lookAt func(path string) look
	inline *config.Job // whose script this is, in place of all that is known of a path

	look     look
	since    time.Time // from when it is known to have looked like this
	replaced bool      // that look is of another file than the look before
	read     bool      // it has been read since then
	trusted  bool      // and so long after that any later write must change its look

	hash string // of its content when it was last read
	err  error  // or why that failed

	held    bool     // the gate keeps it out
	program *program // of hash, for a plugin
}

// observe looks at the file from outside, and reports whether it counts as whole. One that was
// renamed into place does at once.
func (t *tracked) observe(renamed func(path string) bool) bool {
	if now, first := t.lookAt(t.path), t.look == (look{}); first || !now.equal(t.look) {
		t.replaced = now.info != nil && !now.info.IsDir() && now.info.Size() > 0 && !os.SameFile(now.info, t.look.info)
		t.look, t.since, t.read, t.trusted = now, time.Now(), false, false
		// Only at first sight is the file's own time believed: another machine may have set it.
		if first && now.changed.Before(t.since) {
			t.since = now.changed
		}
	}
	return t.read || t.replaced && renamed(t.look.path) || time.Since(t.since) >= settle
}

// stale reports whether a whole file is to be read: it has changed, or could have unseen, or
// the last read failed, as it does in a process that is out of descriptors.
func (t *tracked) stale() bool {
	return !t.read || t.err != nil || !t.trusted && time.Since(t.since) >= settle
}

// refresh reads a file that has been observed. It reports false, and learns nothing, if the
// file has changed since then.
func (t *tracked) refresh(read func(path string) ([]byte, error)) (content []byte, whole bool) {
	aged := time.Since(t.since) >= settle
	content, err := read(t.path)
	if !t.lookAt(t.path).equal(t.look) {
		return nil, false
	}
	t.read, t.trusted, t.hash, t.err = true, aged, "", err
	if err == nil {
		t.hash = Hash(content)
	}
	return content, true
}
