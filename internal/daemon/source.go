package daemon

import (
	"crypto/sha256"
	"errors"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/internal/watch"
)

// source is the file of schedules, as it was last seen on disk.
type source struct {
	stamp   watch.Stamp
	hash    [sha256.Size]byte // of its content, or of why it could not be read
	refused string            // its error, if creating a folder could mend that

	needed, named []string  // the plugins of the file in force
	retired       []string  // those of the file before it, which claimed runs may still want
	applied       time.Time // when the one replaced the other
}

// read returns the file if it is news, and neither file nor error if not. So an
// error comes once for each content. With force, everything is news.
func (s *source) read(p project.Project, force bool) (*config.File, error) {
	path := p.Config
	if !s.stamp.Stale(path) && !force && s.refused == "" {
		return nil, nil
	}
	data, err := config.Read(path)
	if !force {
		time.Sleep(watch.SettleTime - s.stamp.Age())
		if s.stamp.Moved(path) {
			return nil, nil
		}
	}
	if err != nil {
		data = []byte("\x00" + err.Error())
	}
	hash := sha256.Sum256(data)
	same, refused := hash == s.hash && !force, s.refused
	if same && refused == "" {
		return nil, nil
	}
	if s.hash, s.refused = hash, ""; err != nil {
		return nil, err
	}
	file, err := config.ParseChecked(path, data, p.CheckDir)
	if errors.Is(err, config.ErrDir) {
		if s.refused = err.Error(); same && s.refused == refused {
			return nil, nil
		}
	}
	return file, err
}
