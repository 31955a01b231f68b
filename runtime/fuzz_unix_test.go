//go:build unix

package runtime

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wasched/wasched/runtime/internal/wasi"
)

// FuzzWASI makes calls with wild pointers, lengths and descriptors, among enough sound ones to
// get files open. None may panic, reach outside the writable grant, or have the host allocate
// on the guest's word. `go test` tries the seeds; `go test -fuzz WASI ./runtime` goes on.
func FuzzWASI(f *testing.F) {
	for seed := range uint64(25) {
		f.Add(seed)
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(wasi.Functions)), func(name string) bool { return name == "proc_exit" })
	names = append(names, "path_open", "path_open", "path_open", "path_rename", "path_create_directory")
	pieces := strings.Fields(". .. .. file sub new in out tmp dev null zero stdin etc localtime up outside secret absolute")
	const memory, secret = 2 * pageSize, "not for guests"
	numbers := []int{0, 0, 0, 1, 1, 1, 2, 4, 8, 66, 100, iovecAt, bufferAt, memory - 4, memory, 1<<31 - 1, 1 << 31, 1<<32 - 8, 1<<32 - 1, 1 << 40, 1<<63 - 1, -1 << 63, -1}

	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		dir := tree(t, "in/file", "in/sub/file", "out/file", "out/sub/file", "outside/secret")
		must(t, os.WriteFile(filepath.Join(dir, "outside/secret"), []byte(secret), 0o666))
		for link, target := range map[string]string{"up": "..", "sub/up": "../..", "absolute": dir, "sub/in": "../../in", "sub/sub": "."} {
			must(t, os.Symlink(target, filepath.Join(dir, "out", link)))
		}
		guarded := func() string {
			return snapshot(t, filepath.Join(dir, "in")) + snapshot(t, filepath.Join(dir, "outside"))
		}
		before := guarded()
		path := func() string {
			text := pieces[random.IntN(len(pieces))]
			for random.IntN(2) == 0 {
				text = pieces[random.IntN(len(pieces))] + "/" + text
			}
			return []string{"", "", "", "/"}[random.IntN(4)] + text + []string{"", "", "", "", "", "/", "\x00"}[random.IntN(7)]
		}
		mounts := []Mount{{Host: filepath.Join(dir, "in"), Guest: "/in"}, {Host: filepath.Join(dir, "out"), Guest: "/out", Writable: true}}
		var start, end goruntime.MemStats
		const calls = 4000
		play(t, mounts, func(p puppet) {
			goruntime.ReadMemStats(&start)
			for range calls {
				name := names[random.IntN(len(names))]
				args := make([]any, len(wasi.Functions[name].Params))
				for i := range args {
					args[i] = numbers[random.IntN(len(numbers))]
				}
				// Mostly, put descriptors and paths where they belong.
				layout := layouts[name]
				if layout == "" && name[:2] != "ar" && name[:2] != "en" && name[:2] != "cl" && len(args) > 0 {
					layout = "d"
				}
				for i := len(layout) - 1; i >= 0; i-- {
					if sound := random.IntN(10) > 0; sound && layout[i] == 'd' {
						args[i] = []int{secondMount, random.IntN(24)}[random.IntN(2)]
					} else if sound && layout[i] == 'p' {
						args = slices.Replace(args, i, i+2, any(path()))
					}
				}
				if name == "poll_oneoff" { // which would otherwise sleep for ever, as it was asked to
					p.Write(0, bytes.Repeat([]byte{eventFdWrite}, memory))
				} else if (name == "fd_close" || name == "fd_renumber") && random.IntN(8) > 0 {
					continue
				}
				p.Write(iovecAt, le.AppendUint32(le.AppendUint32(nil, bufferAt), uint32(numbers[random.IntN(len(numbers))])))
				p.call(name, args...)
				if name[:3] == "fd_" && bytes.Contains(p.Read(0, memory), []byte(secret)) {
					t.Fatalf("%s%v read outside", name, args)
				}
			}
			goruntime.ReadMemStats(&end)
		})
		if taken := end.TotalAlloc - start.TotalAlloc; taken > calls*16<<10 {
			t.Errorf("%d calls took %d bytes", calls, taken)
		}
		if entries, _ := os.ReadDir(dir); guarded() != before || len(entries) != 3 {
			t.Errorf("it was\n%s\nand is\n%s\nin %v", before, guarded(), entries)
		}
	})
}

// layouts has a letter for the first parameters of a function: d for a descriptor, and p for a path's pointer.
var layouts = map[string]string{
	"path_create_directory": "dp", "path_filestat_get": "d.p", "path_filestat_set_times": "d.p", "path_link": "d.p.dp",
	"path_open": "d.p", "path_readlink": "dp", "path_remove_directory": "dp", "path_rename": "dp.dp",
	"path_symlink": "p.dp", "path_unlink_file": "dp", "fd_renumber": "dd",
}
