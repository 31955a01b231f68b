package daemon

import (
	"crypto/sha256"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/watch"
)

// settleTime is how long a file must have been left alone to count as saved. A
// file that is cut off between two jobs is valid, and would remove the rest.
const settleTime = 100 * time.Millisecond

// source is the file of schedules, as it was last seen on disk.
type source struct {
	stamp watch.Stamp
	hash  [sha256.Size]byte // of its content, or of why it could not be read

	needed, named []string  // the plugins of the file in force
	retired       []string  // those of the file before it, which claimed runs may still want
	applied       time.Time // when the one replaced the other
}

// read returns the file if it is news, and neither file nor error if not. So an
// error comes once for each content. With force, everything is news.
func (s *source) read(path string, force bool) (*config.File, error) {
	if !s.stamp.Stale(path) && !force {
		return nil, nil
	}
	data, err := config.Read(path)
	if !force {
		time.Sleep(settleTime - s.stamp.Age())
		if s.stamp.Moved(path) {
			return nil, nil
		}
	}
	if err != nil {
		data = []byte("\x00" + err.Error())
	}
	hash := sha256.Sum256(data)
	if hash == s.hash && !force {
		return nil, nil
	}
	if s.hash = hash; err != nil {
		return nil, err
	}
	return config.Parse(path, data)
}
