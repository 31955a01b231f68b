//go:build !linux

package mempool

import "github.com/wasched/wasched/runtime/internal/rewrite"

// Shared is the start of many memories. Only Linux tells which of its pages a run has changed.
type Shared struct{ bytes []byte }

// Share returns nil, so that each memory is filled by a copy.
func Share(int, []rewrite.Segment) *Shared { return nil }

func (*Shared) mapInto([]byte) error       { return nil }
func (s *Shared) restore(space []byte) int { return copy(space, s.bytes) }
