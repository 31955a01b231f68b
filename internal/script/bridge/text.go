package bridge

import (
	"encoding/binary"
	"errors"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

// transcode is transcode(encoding, bytes, buffer, whether they are the last, count). It writes the
// bytes as UTF-8, and returns the length of that. How many it has read goes into count, as four
// bytes: it leaves a character that has only begun.
func transcode(r *Run, a []Arg) int64 {
	encoding, err := htmlindex.Get(r.Text(a[0], maxAlgorithm*2))
	if err != nil {
		return unknown
	}
	decoder, from, to := encoding.NewDecoder(), r.Bytes(a[1]), r.Bytes(a[2])
	read, written := 0, 0
	for end := 0; end < len(from); r.Check() {
		end = min(read+chunkSize, len(from))
		wrote, took, err := decoder.Transform(to[written:], from[read:end], end == len(from) && a[3].Number != 0)
		if read, written = read+took, written+wrote; err != nil && !errors.Is(err, transform.ErrShortSrc) {
			return tooMuch
		}
	}
	r.Reply(a[4], string(binary.LittleEndian.AppendUint32(nil, uint32(read))))
	return int64(written)
}
