package hostapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/wasched/wasched/internal/spell"
)

// The quota of one job's state.
const (
	MaxStateSize = 1 << 20 // bytes, of keys and values together
	MaxStateKeys = 10_000
	MaxKeySize   = 256 // bytes
)

// CheckState refuses to set keys that a guest could not, in a state that has these values.
func CheckState(values, set map[string][]byte) error {
	all, size := maps.Clone(set), 0
	for key, value := range values {
		if _, changed := set[key]; !changed {
			all[key] = value
		}
	}
	for key, value := range all {
		if size += len(key) + len(value); key == "" || len(key) > MaxKeySize || !utf8.ValidString(key) {
			return fmt.Errorf("a key is text of 1 to %d bytes", MaxKeySize)
		}
	}
	if size > MaxStateSize || len(all) > MaxStateKeys {
		return fmt.Errorf("it would be over the limit of %s, or of %d keys", spell.FormatSize(MaxStateSize), MaxStateKeys)
	}
	return nil
}

// State is one run's view of its job's keys and values. The run's changes stay in it, for the
// caller to commit or drop. It is not safe for concurrent use.
type State struct {
	load func(context.Context) (map[string][]byte, error)
	err  error

	stored  map[string][]byte // as loaded; never modified
	current map[string][]byte // nil until loaded
	size    int               // of current
}

// NewState returns a view that calls load at its first use, if there is one. It never modifies
// what load returns.
func NewState(load func(ctx context.Context) (map[string][]byte, error)) *State {
	return &State{load: load}
}

// Changes returns the keys whose values differ from those loaded, or nil if none does.
// A nil value is a deletion; an empty value is not nil.
func (s *State) Changes() map[string][]byte {
	if s == nil || s.current == nil {
		return nil
	}
	changes := map[string][]byte{}
	for key, value := range s.current {
		if old, ok := s.stored[key]; !ok || !bytes.Equal(old, value) {
			changes[key] = value
		}
	}
	for key := range s.stored {
		if _, ok := s.current[key]; !ok {
			changes[key] = nil
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return changes
}

// state returns the run's state, loaded.
func (c call) state() (*State, error) {
	s := c.host.State
	if s == nil {
		return nil, failf(codeDenied, "this run has no state")
	}
	if s.current == nil && s.err == nil {
		if s.stored, s.err = s.load(c.guest.Context()); s.err == nil {
			s.current = make(map[string][]byte, len(s.stored))
			for key, value := range s.stored {
				s.current[key] = value
				s.size += len(key) + len(value)
			}
		}
		c.guest.Check()
	}
	if s.err != nil {
		return nil, failf(codeIO, "the job's state could not be read: %v", s.err)
	}
	return s, nil
}

// stateFor returns the run's state, if key is one that it could hold.
func (c call) stateFor(key []byte) (*State, error) {
	switch {
	case len(key) > MaxKeySize:
		return nil, failf(codeLimit, "a key of %d bytes is over the limit of %d", len(key), MaxKeySize)
	case len(key) == 0 || !utf8.Valid(key):
		return nil, failf(codeInvalid, "a key must be UTF-8 and not empty")
	}
	return c.state()
}

// set stores a copy of value. It never refuses a change that brings a state that is over its
// quota nearer to it.
func (s *State) set(key string, value []byte) error {
	old, exists := s.current[key]
	growth := len(value) - len(old)
	if !exists {
		growth += len(key)
		if len(s.current) >= MaxStateKeys {
			return failf(codeLimit, "the job's state is at its limit of %d keys", MaxStateKeys)
		}
	}
	if growth > 0 && growth > MaxStateSize-s.size {
		return failf(codeLimit, "the job's state would be over its limit of %s", spell.FormatSize(MaxStateSize))
	}
	s.current[key] = append([]byte{}, value...)
	s.size += growth
	return nil
}

// remove reports whether there was such a key.
func (s *State) remove(key string) bool {
	old, exists := s.current[key]
	if exists {
		delete(s.current, key)
		s.size -= len(key) + len(old)
	}
	return exists
}

// kvGet is kv_get(key, len, buf, cap).
func kvGet(c call) int64 {
	key, buf := c.span(0), c.span(2)
	s, err := c.stateFor(key)
	if err != nil {
		return codeOf(err)
	}
	value, ok := s.current[string(key)]
	if !ok {
		return codeNotFound
	}
	return reply(buf, value)
}

// kvSet is kv_set(key, len, value, len).
func kvSet(c call) int64 {
	key, value := c.span(0), c.span(2)
	s, err := c.stateFor(key)
	if err == nil {
		err = s.set(string(key), value)
	}
	if err != nil {
		return codeOf(err)
	}
	return 0
}

// kvDelete is kv_delete(key, len).
func kvDelete(c call) int64 {
	key := c.span(0)
	s, err := c.stateFor(key)
	if err != nil {
		return codeOf(err)
	}
	if !s.remove(string(key)) {
		return codeNotFound
	}
	return 0
}

// kvKeys is kv_keys(buf, cap).
func kvKeys(c call) int64 {
	buf := c.span(0)
	s, err := c.state()
	if err != nil {
		return codeOf(err)
	}
	keys := slices.AppendSeq(make([]string, 0, len(s.current)), maps.Keys(s.current))
	slices.Sort(keys)
	var answer bytes.Buffer
	encoder := json.NewEncoder(&answer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(keys) // strings always encode
	return reply(buf, bytes.TrimSpace(answer.Bytes()))
}
