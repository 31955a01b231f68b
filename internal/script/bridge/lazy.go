package bridge

import (
	"sync"
	"time"

	"github.com/wasched/wasched/runtime"
)

// Lazy is a value that is made at its first use. Unlike with [sync.OnceValues], a failure is
// not kept: it may have been for want of time or memory.
type Lazy[T any] struct {
	mu    sync.Mutex
	value *T
}

// Get returns the value, which it has build make if there is none yet.
func (l *Lazy[T]) Get(build func() (*T, error)) (_ *T, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value == nil {
		l.value, err = build()
	}
	return l.value, err
}

// Preparing returns the spec of a run that makes an image or compiles a file: a budget, and no grant.
func Preparing(args ...string) runtime.Spec {
	return runtime.Spec{Args: args, Timeout: 2 * time.Minute, Memory: 1 << 30}
}
