package runtime

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime/internal/mempool"
	"github.com/wasched/wasched/runtime/internal/rewrite"
)

// Image is a guest's memory and globals at one moment. Any number of runs may start from it.
// On Linux they share its pages until they write to them; elsewhere each has a copy.
type Image struct {
	// Note is what its maker needs in order to go on: addresses in the guest.
	Note []uint32

	plugin  string // the hash
	size    int64
	data    []rewrite.Segment // all else is zero
	shared  *mempool.Shared   // in place of data
	globals []uint64          // nil for those of the module
}

// storedImage is an Image in the cache.
type storedImage struct {
	Note    []uint32
	Size    int64
	Data    []rewrite.Segment
	Globals []uint64
}

// CheckMemory returns an error if the image is over a budget in bytes (0 for [DefaultMemory]),
// so that every run would end as [OutOfMemory].
func (i *Image) CheckMemory(budget int64) error {
	if budget = memoryLimit(budget); i.size > budget {
		return fmt.Errorf("the plugin starts with %s of memory, over its budget of %s: raise memory",
			spell.FormatSize(i.size), spell.FormatSize(budget))
	}
	return nil
}

// Image returns the image that a run of s takes with [Guest.Snapshot]. It is kept in the cache,
// so name must tell it from the plugin's others, and change with all that goes into it. That
// run should be given nothing that another must not see.
func (p *Plugin) Image(ctx context.Context, name string, s Spec) (*Image, error) {
	if !p.reusable {
		return nil, errors.New("the plugin changes its tables or has a start section, so no image can be made of it")
	}
	encoded, err := p.runtime.Remember("image "+p.hash+" "+name, func() ([]byte, error) {
		var taken bytes.Buffer
		if result := p.Run(context.WithValue(ctx, snapshotKey{}, &taken), s); result.Err != nil {
			return nil, result.Err
		}
		if taken.Len() == 0 {
			return nil, errors.New("the run ended with no snapshot")
		}
		return taken.Bytes(), nil
	})
	var stored storedImage
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&stored)
	}
	if err != nil {
		return nil, err
	}
	image := &Image{Note: stored.Note, plugin: p.hash, size: stored.Size, globals: stored.Globals}
	if image.shared = mempool.Share(int(stored.Size), stored.Data); image.shared == nil {
		image.data = stored.Data
	}
	return image, nil
}

type snapshotKey struct{}

// Snapshot ends a run of [Plugin.Image] with the guest as it is, and fails any other. Calls that
// are in progress never return, and what they have put in memory stays.
func (g *Guest) Snapshot(note ...uint32) {
	taken, wanted := g.parent.Value(snapshotKey{}).(*bytes.Buffer)
	if !wanted {
		g.Fail(errors.New("this run is not one that makes an image"))
	}
	memory := g.memory.bytes()
	image := storedImage{Note: note, Size: int64(len(memory)), Data: nonZero(memory)}
	for _, global := range g.instance.globals {
		image.Globals = append(image.Globals, global.Get())
	}
	if err := gob.NewEncoder(taken).Encode(image); err != nil {
		g.Fail(err)
	}
	g.Exit(0)
}

// nonZero returns the parts of a memory that hold something. Clearing the rest is quicker than copying it.
func nonZero(memory []byte) (data []rewrite.Segment) {
	var zeros [16 << 10]byte // divides a page
	for at := 0; at < len(memory); at += len(zeros) {
		start := at
		for at < len(memory) && !bytes.Equal(memory[at:at+len(zeros)], zeros[:]) {
			at += len(zeros)
		}
		if at > start {
			data = append(data, rewrite.Segment{Address: int64(start), Content: memory[start:at]})
		}
	}
	return data
}
