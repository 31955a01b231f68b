package project

import (
	"sync"

	"github.com/wasched/wasched/internal/config"
)

// exposures knows which of a file's folders hold the file of a secret. A cluster's file
// is not refused for that at load, since its paths lead elsewhere on each node.
type exposures struct {
	mu    sync.Mutex
	file  *config.File
	found map[string]error
}

// check looks at the disk once for each file, and again for a folder that was not there then.
func (e *exposures) check(file *config.File, folder string) error {
	if file == nil {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, known := e.found[folder]; !known || file != e.file {
		e.file, e.found = file, file.Exposures()
	}
	return e.found[folder]
}
