package folder

import (
	"sync"
	"time"
)

const (
	maxReserve   = 256 << 20 // or an eighth of the volume, if that is less
	reserveFiles = 1000
	// The volume is measured again after so many bytes, or so long.
	maxCredit = 8 << 20
	creditAge = 100 * time.Millisecond
)

type volume struct{ size, free, freeFiles uint64 }

// Reserve keeps guests from taking the last of the volume that a folder is on. All runs share it.
type Reserve struct {
	Folder string // with none, nothing is reserved

	mu       sync.Mutex
	credit   int64 // what may be written before the volume is measured again
	measured time.Time
}

// Allows reports whether so many bytes may be written to a file or a folder.
func (r *Reserve) Allows(to Handle, bytes int64) bool { return r.allows(&to, bytes) }

// Spares reports whether so many bytes may be written to the folder itself.
func (r *Reserve) Spares(bytes int64) bool { return r.allows(nil, bytes) }

func (r *Reserve) allows(to *Handle, bytes int64) bool {
	if r.Folder == "" {
		return true
	}
	bytes += EntryCost // a single byte may take a block
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.credit < bytes || time.Since(r.measured) > creditAge {
		guarded, err := r.measure()
		if err != nil {
			return true // the folder is gone, and needs no room
		}
		if r.credit < bytes && to == nil {
			return r.credit == maxCredit // which is all that is measured
		} else if r.credit < bytes {
			// Sizes tell volumes apart where devices do not: subvolumes and overlays share their room.
			other, err := to.volume()
			return err == nil && other.size != guarded.size
		}
	}
	r.credit -= bytes
	return true
}

func (r *Reserve) measure() (volume, error) {
	folder, err := openRoot(r.Folder)
	if err != nil {
		return volume{}, err
	}
	defer folder.Close()
	v, err := folder.volume()
	if err != nil {
		return v, err
	}
	spareBytes := int64(min(v.free, 1<<62)) - int64(min(v.size/8, maxReserve))
	spareFiles := int64(min(v.freeFiles, 1<<32)) - reserveFiles
	r.credit, r.measured = min(spareBytes, spareFiles*EntryCost, maxCredit), time.Now()
	return v, nil
}
