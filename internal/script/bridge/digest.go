package bridge

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"hash"
	"slices"
)

// This file lends the engines Go's hashes, which they lack or would compute a hundred times slower.

const (
	// chunkSize is the most bytes worked on between two looks at the deadline.
	chunkSize = 64 << 10
	// hashSize is what an unfinished hash counts towards the run's memory.
	hashSize = 1 << 10
	// maxKey is the size in bytes of the longest password, salt, key or derived key.
	maxKey = 1 << 20
)

// The errors, numbered as those of wasched's functions are.
const (
	unknown = -1
	invalid = -3
	tooMuch = -4
)

var algorithms = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	"sha3256": func() hash.Hash { return sha3.New256() }, "sha3512": func() hash.Hash { return sha3.New512() },
}

const maxAlgorithm = 20

// hashNew is hash_new(algorithm, whether it is an HMAC, key). It returns a handle.
func hashNew(r *Run, a []Arg) int64 {
	algorithm := algorithms[r.Text(a[0], maxAlgorithm)]
	switch {
	case algorithm == nil:
		return unknown
	case a[2].Length > maxKey || !r.Reserve(hashSize):
		return tooMuch
	case r.hashes == nil:
		r.hashes = map[int64]hash.Hash{}
	}
	if r.hashed++; a[1].Number == 0 {
		r.hashes[r.hashed] = algorithm()
	} else {
		r.hashes[r.hashed] = hmac.New(algorithm, r.Bytes(a[2]))
	}
	return r.hashed
}

// hashUpdate is hash_update(handle, bytes).
func hashUpdate(r *Run, a []Arg) int64 {
	h := r.hashes[a[0].Number]
	if h == nil {
		return invalid
	}
	for chunk := range slices.Chunk(r.Bytes(a[1]), chunkSize) {
		h.Write(chunk)
		r.Check()
	}
	return 0
}

// hashSum is hash_sum(handle, buffer). It ends the hash.
func hashSum(r *Run, a []Arg) int64 {
	h := r.hashes[a[0].Number]
	if h == nil {
		return invalid
	}
	delete(r.hashes, a[0].Number)
	r.Unreserve(hashSize)
	return r.Reply(a[1], string(h.Sum(nil)))
}

// deriveKey is pbkdf2(algorithm, password, salt, rounds, buffer). It fills the buffer.
func deriveKey(r *Run, a []Arg) int64 {
	algorithm := algorithms[r.Text(a[0], maxAlgorithm)]
	switch {
	case algorithm == nil:
		return unknown
	case max(a[1].Length, a[2].Length, a[4].Length) > maxKey:
		return tooMuch
	}
	watched := func() hash.Hash { return watchedHash{algorithm(), r} }
	key, err := pbkdf2.Key(watched, r.Text(a[1], maxKey), r.Bytes(a[2]), int(a[3].Number), int(a[4].Length))
	if err != nil || a[3].Number < 1 {
		return invalid
	}
	return r.Reply(a[4], string(key))
}

// watchedHash looks at the run's deadline in each round.
type watchedHash struct {
	hash.Hash
	run *Run
}

func (h watchedHash) Sum(b []byte) []byte {
	h.run.Check()
	return h.Hash.Sum(b)
}
