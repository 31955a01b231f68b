package wasi

import (
	"cmp"
	"io"
	"math"
	"syscall"

	"github.com/wasched/wasched/runtime/internal/folder"
)

// This file reads, writes and seeks.

// randomAccess is a file, or a device that acts like one. At the end, ReadAt returns 0 and no error.
type randomAccess interface {
	object
	Stat() (folder.Stat, error)
	ReadAt(p []byte, offset int64) (int, error)
	WriteAt(p []byte, offset int64) (int, error)
}

const vectorSize = 8

// vectors is a guest's array of buffers.
type vectors struct {
	system *System
	array  []byte
}

func (v vectors) at(i int) ([]byte, error) {
	if i%1024 == 1023 { // there may be millions, all of them empty
		v.system.Guest.Check()
	}
	return v.system.view(le.Uint32(v.array[i*vectorSize:]), uint64(le.Uint32(v.array[i*vectorSize+4:])))
}

// chunks yields the buffers in pieces that are not empty, as far as an i32 can count them.
// It ends at one that a read has made invalid, by overwriting the array.
func (v vectors) chunks(yield func([]byte) bool) {
	total := 0
	for i := range len(v.array) / vectorSize {
		b, err := v.at(i)
		for err == nil && len(b) > 0 {
			if total > 0 {
				v.system.Guest.Check()
			}
			n := min(len(b), chunkSize)
			if total += n; total > math.MaxInt32 || !yield(b[:n]) {
				return
			}
			b = b[n:]
		}
		if err != nil {
			return
		}
	}
}

// transfer moves bytes through the buffers of parameters 1 and 2, and stores how many where
// the parameter result points. If some have moved, an error is left for the next call to meet.
func (s *System) transfer(p params, result int, move func(vectors) (int, error)) error {
	array, err := s.view(p.u32(1), uint64(p.u32(2))*vectorSize)
	count, countErr := s.view(p.u32(result), 4)
	err = cmp.Or(err, countErr)
	buffers := vectors{s, array}
	for i := 0; err == nil && i < len(array)/vectorSize; i++ {
		_, err = buffers.at(i)
	}
	if err != nil {
		return err
	}
	n, err := move(buffers)
	if le.PutUint32(count, uint32(n)); n > 0 {
		return nil
	}
	return err
}

// moveAt reads or writes from an offset on, until a chunk falls short.
func moveAt(move func([]byte, int64) (int, error), buffers vectors, offset int64) (total int, err error) {
	if offset < 0 {
		return 0, syscall.EINVAL
	}
	for b := range buffers.chunks {
		n, err := move(b, offset+int64(total))
		if total += n; err != nil || n < len(b) {
			return total, err
		}
	}
	return total, nil
}

// seekable returns what a descriptor stands for, if that has offsets.
func (o *opening) seekable() (randomAccess, error) {
	switch object := o.object.(type) {
	case randomAccess:
		return object, nil
	case *directory:
		return nil, syscall.EISDIR
	}
	return nil, syscall.ESPIPE
}

func (s *System) readAt(o *opening, buffers vectors, offset int64) (int, error) {
	file, err := o.seekable()
	if err != nil {
		return 0, err
	}
	if !o.readable {
		return 0, syscall.EBADF
	}
	s.Forget()
	return moveAt(file.ReadAt, buffers, offset)
}

func writeAt(o *opening, buffers vectors, offset int64) (int, error) {
	if !o.writable {
		return 0, syscall.EBADF
	}
	file, err := o.seekable()
	if err != nil {
		return 0, err
	}
	return moveAt(file.WriteAt, buffers, offset)
}

func (s *System) fdPread(o *opening, p params) error {
	return s.transfer(p, 4, func(buffers vectors) (int, error) { return s.readAt(o, buffers, int64(p[3])) })
}

func (s *System) fdPwrite(o *opening, p params) error {
	return s.transfer(p, 4, func(buffers vectors) (int, error) { return writeAt(o, buffers, int64(p[3])) })
}

func (s *System) fdRead(o *opening, p params) error {
	return s.transfer(p, 3, func(buffers vectors) (int, error) {
		if stream, ok := o.object.(Stream); ok {
			return s.readStream(o, stream, stream.Read, buffers)
		}
		n, err := s.readAt(o, buffers, o.offset)
		o.offset += int64(n)
		return n, err
	})
}

func (s *System) fdWrite(o *opening, p params) error {
	return s.transfer(p, 3, func(buffers vectors) (int, error) {
		if stream, ok := o.object.(Stream); ok {
			return s.writeStream(o, stream, buffers)
		}
		n, err := writeAt(o, buffers, o.offset)
		if o.offset += int64(n); n > 0 && o.flags&flagAppend != 0 {
			err = cmp.Or(err, o.seek(0, io.SeekEnd))
		}
		return n, err
	})
}

// seek takes whence as package io has it, which is also WASI's way.
func (o *opening) seek(offset int64, whence uint32) error {
	file, err := o.seekable()
	if err != nil {
		return err
	}
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += o.offset
	case io.SeekEnd:
		stat, err := file.Stat()
		if err != nil {
			return err
		}
		offset += stat.Size
	default:
		return syscall.EINVAL
	}
	if offset < 0 {
		return syscall.EINVAL
	}
	o.offset = offset
	return nil
}

func (s *System) fdSeek(o *opening, p params) error {
	if err := o.seek(int64(p[1]), p.u32(2)); err != nil {
		return err
	}
	return s.put64(p.u32(3), uint64(o.offset))
}

func (s *System) fdTell(o *opening, p params) error {
	if _, err := o.seekable(); err != nil {
		return err
	}
	return s.put64(p.u32(1), uint64(o.offset))
}
