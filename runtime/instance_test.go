package runtime

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// beginning describes all that a guest can tell of the state in which it starts.
func beginning(t *testing.T, g *Guest) []byte {
	g.Call("show")
	seen := slices.Clone(g.memory.bytes())
	for fd := range 12 {
		seen = fmt.Append(seen, puppet{g, t}.call("fd_fdstat_get", fd, resultAt), g.Read(resultAt, 24))
	}
	seen = fmt.Append(seen, g.instance.globals[len(g.instance.globals)-1].Get(), puppet{g, t}.call("path_filestat_get", root, 0, "tmp/left", resultAt))
	g.Call("grow", 20)
	return append(seen, g.memory.bytes()...)
}

// litter changes a run's memory, globals and descriptors at random.
func litter(t *testing.T, g *Guest, random *rand.Rand) {
	p := puppet{g, t}
	for range random.IntN(4) {
		p.call("path_open", root, 0, "tmp/left", oCreate, mayWrite, 0, 0, resultAt)
	}
	p.call("fd_close", random.IntN(6))
	p.call("fd_fdstat_set_flags", random.IntN(6), appending)
	g.Call("change", random.Uint32())
	g.Call("grow", uint32(random.IntN(2)*random.IntN(43))) // at times up to the maximum
	memory := g.memory.bytes()
	for range 200 {
		copy(memory[random.IntN(len(memory)):], bytes.Repeat([]byte{0xa5}, random.IntN(50_000)))
	}
	memory[len(memory)-1] = 1
}

func TestNothingPassesFromRunToRun(t *testing.T) {
	changed := Spec{Drive: func(g *Guest) {
		g.Call("change", 77)
		g.Call("grow", 1)
		g.Write(2<<16+5, []byte("in the image"))
		g.Snapshot()
	}}
	// start runs either the module itself or an image of it.
	start := func(ctx context.Context, p *Plugin, image *Image, timeout time.Duration, hook func(*Guest)) Result {
		s := Spec{Timeout: timeout, Memory: 60 << 16}
		if image != nil {
			s.Image, s.Drive = image, func(g *Guest) { g.Call("_start") }
		}
		return p.Run(withHook(ctx, hook), s)
	}
	prepare := func() (*Plugin, []*Image) {
		p := load(t, newRuntime(t, Options{}), "dirty")
		image, err := p.Image(t.Context(), "changed", changed)
		must(t, err)
		return p, []*Image{nil, image}
	}
	var cold [2][]byte
	for i := range cold {
		p, images := prepare()
		p.runtime.idle.drop(p)
		must(t, start(t.Context(), p, images[i], ample, func(g *Guest) { cold[i] = beginning(t, g) }).Err)
	}
	if bytes.Contains(cold[0], []byte("in the image")) || !bytes.Contains(cold[1], []byte("in the image")) || cold[0][0] != 1 || cold[1][0] != 77 {
		t.Fatal("the image does not hold what its run changed, or the module does")
	}

	endings := []struct {
		status Status
		end    func(*Guest, context.CancelFunc)
	}{
		{OK, func(*Guest, context.CancelFunc) {}},
		{Failed, func(g *Guest, _ context.CancelFunc) { g.Call("exit") }},
		{Failed, func(g *Guest, _ context.CancelFunc) { g.Call("trap") }},
		{Failed, func(*Guest, context.CancelFunc) { panic("in a host function") }},
		{Timeout, func(g *Guest, _ context.CancelFunc) { g.spec.Timeout = 0; g.Call("spin") }},
		{Canceled, func(g *Guest, cancel context.CancelFunc) { cancel(); g.Call("spin") }},
		{OutOfMemory, func(g *Guest, _ context.CancelFunc) {
			for int32(g.Call("grow", 1)) >= 0 {
				g.Write(uint32(len(g.memory.bytes())-1), []byte{1})
			}
			g.Call("trap")
		}},
	}
	p, images := prepare()
	random, instances := rand.New(rand.NewPCG(1, 2)), map[*instance]bool{}
	for run := range 200 {
		i, ending := random.IntN(2), endings[random.IntN(len(endings))]
		ctx, cancel := context.WithCancel(t.Context())
		result := start(ctx, p, images[i], ample, func(g *Guest) {
			instances[g.instance] = true
			if !bytes.Equal(beginning(t, g), cold[i]) {
				t.Errorf("run %d does not start as a cold one does", run)
			}
			litter(t, g, random)
			g.memory.refused = 0
			ending.end(g, cancel)
		})
		cancel()
		if result.Status != ending.status {
			t.Fatalf("run %d: got %+v, want %s", run, result, ending.status)
		}
	}
	if len(instances) != 1 {
		t.Errorf("the runs had %d instances, want one", len(instances))
	}
}

func TestWhichInstancesServeAgain(t *testing.T) {
	r := newRuntime(t, Options{})
	for name, want := range map[string]bool{"hello": true, "guests/grow-table": false, "open-at-start": false, "no-memory": false} {
		p := load(t, r, name)
		p.Run(t.Context(), Spec{})
		if got := slices.ContainsFunc(r.idle.list, func(in *instance) bool { return in.plugin == p }); got != want {
			t.Errorf("%s: kept is %v, want %v", name, got, want)
		}
		p.Release()
	}
	full := load(t, r, "dirty") // whose memory cannot be swapped at its maximum
	for range 2 {
		must(t, full.Run(withHook(t.Context(), func(g *Guest) {
			if before := g.Call("grow", 62); before != 2 {
				t.Errorf("it began with %d pages, want 2", before)
			}
		}), Spec{}).Err)
	}
	if len(r.idle.list) != 0 || r.idle.weight != 0 {
		t.Errorf("%d instances are left, of %d bytes", len(r.idle.list), r.idle.weight)
	}
}

func TestIdleInstancesAreBounded(t *testing.T) {
	r := newRuntime(t, Options{})
	p, depth := load(t, r, "dirty"), 0
	var nest func(*Guest)
	nest = func(*Guest) {
		if depth++; depth < 2*maxIdleBytes/instanceBytes {
			must(t, p.Run(withHook(t.Context(), nest), Spec{Timeout: ample}).Err)
		}
	}
	nest(nil)
	if kept := len(r.idle.list); kept == 0 || kept > maxIdleBytes/instanceBytes {
		t.Errorf("kept %d of %d instances", kept, depth)
	}
}

func TestImagesOutliveTheProcess(t *testing.T) {
	dir, made := t.TempDir(), 0
	for range 2 {
		p := load(t, newRuntime(t, Options{CacheDir: dir}), "dirty")
		image, err := p.Image(t.Context(), "grown", Spec{Drive: func(g *Guest) { made++; g.Call("grow", 3); g.Snapshot(4, 2) }})
		must(t, err)
		if made != 1 || !slices.Equal(image.Note, []uint32{4, 2}) {
			t.Errorf("made %d times, with the note %v", made, image.Note)
		}
		wantResult(t, p.Run(t.Context(), Spec{Image: image, Memory: 4 << 16}), OutOfMemory, "starts with 320KiB")
		wantResult(t, load(t, p.runtime, "hello").Run(t.Context(), Spec{Image: image}), Failed, "another plugin")
		wantResult(t, p.Run(t.Context(), Spec{Drive: func(g *Guest) { g.Snapshot() }}), Failed, "not one that makes an image")
	}
}

func TestOwnFilesCanOnlyBeRead(t *testing.T) {
	own := NewFolder(map[string]string{"main.py": "print(1)", "lib/a/empty": "", "lib/b.py": "b"})
	must(t, runIn(t.Context(), t, newRuntime(t, Options{}), Spec{Own: own}, func(p puppet) {
		for path, want := range map[string]errno{"plugin/main.py": success, "plugin/lib/a/empty": success, "plugin/lib/a": success, "plugin/other": errNoent, "plugin/no/such": errNoent} {
			if got := p.call("path_open", root, follow, path, 0, mayRead, 0, 0, resultAt); got != want {
				t.Errorf("reading %s: got %d, want %d", path, got, want)
			}
		}
		for _, path := range []string{"plugin/main.py", "plugin/lib/new"} {
			if got := p.call("path_open", root, follow, path, oCreate, mayWrite, 0, 0, resultAt); got != errRofs {
				t.Errorf("writing %s: got %d, want %d", path, got, errRofs)
			}
		}
		p.call("path_open", root, follow, "plugin/lib", oDirectory, 0, 0, 0, resultAt)
		p.call("fd_readdir", int(le.Uint32(p.Read(resultAt, 4))), bufferAt, 1000, 0, resultAt)
		if listing := string(p.Read(bufferAt, le.Uint32(p.Read(resultAt, 4)))); len(listing) != 4*24+len("...ab.py") || !strings.HasSuffix(listing, "b.py") {
			t.Errorf("the listing is %q", listing)
		}
	}).Err)
}
