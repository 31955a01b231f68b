package watch

import (
	"os"
	"time"
)

// grain is the coarsest step of any file system's clock (FAT's). Two writes within one step
// can leave the same times on a file.
const grain = 2 * time.Second

// A Stamp remembers how a file looked from outside (size, times, mode and identity,
// following links), to tell without reading it whether it may have changed. The zero Stamp
// has seen nothing. A Stamp is not safe for concurrent use.
type Stamp struct {
	look    look
	since   time.Time // when the file was first seen to look like this
	trusted bool      // it was read a whole grain after that, so a later write must show
}

// Stale looks at path and reports whether it must be read again. Call it just before
// reading. After a change it stays true until the file's clock has surely moved on, so
// compare the content before acting on it. A file that is missing has a look like any other.
func (s *Stamp) Stale(path string) bool {
	switch now := lookAt(path); {
	case s.since.IsZero() || !now.equal(s.look):
		*s = Stamp{look: now, since: time.Now()}
	case s.trusted:
		return false
	default:
		s.trusted = time.Since(s.since) >= grain
	}
	return true
}

// Moved reports whether path looks different from how it did at the last call of
// [Stamp.Stale]. If so, what was read in between may be part of a write in progress.
func (s *Stamp) Moved(path string) bool {
	return s.since.IsZero() || !lookAt(path).equal(s.look)
}

// Age returns how long the file has been as [Stamp.Stale] last saw it, by the file's own
// time or, if that is in the future or there is no file, since it was first seen so.
func (s *Stamp) Age() time.Duration {
	if s.look.info == nil {
		return time.Since(s.since)
	}
	return max(time.Since(s.since), time.Since(s.look.changed))
}

type look struct {
	info    os.FileInfo // nil if there is a failure
	changed time.Time
	failure string
}

func lookAt(path string) look {
	info, err := os.Stat(path)
	if err != nil {
		return look{failure: err.Error()}
	}
	return look{info: info, changed: changeTime(info)}
}

func (a look) equal(b look) bool {
	if a.info == nil || b.info == nil {
		return a.failure == b.failure
	}
	return a.info.Size() == b.info.Size() && a.info.Mode() == b.info.Mode() &&
		a.info.ModTime().Equal(b.info.ModTime()) && a.changed.Equal(b.changed) &&
		os.SameFile(a.info, b.info)
}

// SettleTime is how long a file of schedules must have been left alone to count as saved.
// One that is cut off between two jobs is valid, and would remove the rest.
const SettleTime = 100 * time.Millisecond
