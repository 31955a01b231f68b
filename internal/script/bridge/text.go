package bridge

import (
	"encoding/binary"
	"errors"

	"golang.org/x/text/collate"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/language"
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

// collation is the last order of texts that a run has asked for.
type collation struct {
	locale  string
	ignored int64
	*collate.Collator
}

// ignoring has the options for the differences that do not count: none, case, and accents too.
var ignoring = [][]collate.Option{{}, {collate.IgnoreCase}, {collate.Loose}}

// compareTexts is collate(locale, what to ignore, text, text). It returns 0 if the first comes first, 1 for a tie, or 2.
func compareTexts(r *Run, a []Arg) int64 {
	locale, ignored := r.Text(a[0], maxZoneName), a[1].Number
	if max(a[2].Length, a[3].Length) > maxKey {
		return tooMuch
	}
	if r.order.Collator == nil || r.order.locale != locale || r.order.ignored != ignored {
		tag, err := language.Parse(locale)
		if err != nil || ignored < 0 || ignored >= int64(len(ignoring)) {
			return invalid
		}
		r.order = collation{locale, ignored, collate.New(tag, ignoring[ignored]...)}
	}
	return int64(r.order.Compare(r.Bytes(a[2]), r.Bytes(a[3])) + 1)
}
