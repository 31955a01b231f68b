package codec

import (
	"hash/crc32"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/wasched/wasched/scheduler/journal"
)

// A job's values are spread over this many rows, by a hash of the key. So changing all of
// 10,000 keys writes few rows, and changing one rewrites little. It is part of the format.
const buckets = 32

// Bucket is the key of a row of values.
type Bucket struct {
	Job   string
	Index int
}

// Spread sums up changes: first the values of the cleared jobs go, and then each bucket is changed.
func Spread(changes []journal.Change) (cleared []string, sets map[Bucket]journal.Values) {
	sets = map[Bucket]journal.Values{}
	for _, change := range changes {
		if change.Clear {
			cleared = append(cleared, change.Job)
			for index := range buckets {
				delete(sets, Bucket{change.Job, index})
			}
		}
		for key, value := range change.Set {
			bucket := Bucket{change.Job, int(crc32.ChecksumIEEE([]byte(key)) % buckets)}
			if sets[bucket] == nil {
				sets[bucket] = make(journal.Values, len(change.Set)/buckets)
			}
			sets[bucket][key] = value
		}
	}
	return cleared, sets
}

// ChangeBucket returns the blob of a bucket with these keys set, or deleted where the value is
// nil. An empty blob is an empty bucket.
func ChangeBucket(blob []byte, set journal.Values) ([]byte, error) {
	in, out := reader(blob), writer(make([]byte, 0, len(blob)+usualSize))
	takePairs(&in, 1, func(key, value []byte) {
		if _, changed := set[string(key)]; !changed {
			putPair(&out, 1, key, value)
		}
	})
	for key, value := range set {
		if value != nil {
			putPair(&out, 1, []byte(key), value)
		}
	}
	return out.blob, in.err
}

// DecodeBucket adds the values of a bucket to a map, as views of the blob.
func DecodeBucket(into journal.Values, blob []byte) error {
	c := reader(blob)
	values(&c, 1, &into)
	return c.err
}

func values(c *coder, tag protowire.Number, v *journal.Values) {
	if !c.reading {
		for key, value := range *v {
			putPair(c, tag, []byte(key), value)
		}
		return
	}
	takePairs(c, tag, func(key, value []byte) {
		if *v == nil {
			*v = journal.Values{}
		}
		(*v)[string(key)] = value
	})
}

func putPair(c *coder, tag protowire.Number, key, value []byte) {
	message(c, tag, func() { c.pair(&key, &value) })
}

func takePairs(c *coder, tag protowire.Number, each func(key, value []byte)) {
	for {
		var key, value []byte
		if !message(c, tag, func() { c.pair(&key, &value) }) {
			return
		}
		each(key, value)
	}
}
