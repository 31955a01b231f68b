package wasi

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime/internal/folder"
)

// This file serves, from memory, the files by which a run takes data from others and leaves some.

// Where a guest finds them.
const (
	OutputPath = devicesPath + "/output"
	InputsPath = devicesPath + "/inputs"
)

func locateInputs(s *System, path string) place {
	name, below := strings.CutPrefix(path, InputsPath+"/")
	if content, isFile := s.Inputs[name]; below && isFile {
		return place{path: path, special: &special{content: &content}}
	} else if below || s.OutputLimit == 0 {
		return place{path: path}
	}
	return place{path: path, names: append([]string{}, slices.Sorted(maps.Keys(s.Inputs))...)}
}

func outputSpecial(s *System) *special {
	if s.OutputLimit == 0 {
		return &special{}
	}
	return &special{output: s}
}

// Output returns what the guest has left in its output file, or why that is not all that it wrote.
func (s *System) Output() ([]byte, error) { return s.output, s.outputLost }

// resizeOutput pads it with zeros, or cuts it.
func (s *System) resizeOutput(size int64) error {
	growth := size - int64(len(s.output))
	switch {
	case size > s.OutputLimit:
		s.outputLost = fmt.Errorf("it is over the limit of %s: pass more through a folder", spell.FormatSize(s.OutputLimit))
		return syscall.EFBIG
	case growth > 0 && !s.Reserve.Spares(growth):
		s.outputLost = errReserve
		return syscall.ENOSPC
	}
	s.output = append(s.output, make([]byte, max(growth, 0))...)[:size]
	return nil
}

// outputFile is the output, while it is open.
type outputFile struct {
	system  *System
	appends bool
}

func (s *System) openOutput(r request) *outputFile {
	if r.truncate {
		s.output = s.output[:0]
	}
	return &outputFile{s, r.flags&flagAppend != 0}
}

func (*outputFile) Close() error { return nil }

func (f *outputFile) Stat() (folder.Stat, error) {
	return madeUpStat(OutputPath, folder.Regular, len(f.system.output)), nil
}

func (f *outputFile) ReadAt(p []byte, offset int64) (int, error) {
	return copy(p, f.system.output[min(offset, int64(len(f.system.output))):]), nil
}

func (f *outputFile) WriteAt(p []byte, offset int64) (int, error) {
	s := f.system
	if f.appends {
		offset = int64(len(s.output))
	}
	if err := s.resizeOutput(max(min(offset, s.OutputLimit)+int64(len(p)), int64(len(s.output)))); err != nil {
		return 0, err
	}
	return copy(s.output[offset:], p), nil
}
