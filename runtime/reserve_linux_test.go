package runtime

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/wasched/wasched/internal/smallvolume"
)

func TestGuestsLeaveAReserve(t *testing.T) {
	const megabytes = 16
	smallvolume.Run(t, megabytes, func(volume string) {
		r := newRuntime(t, Options{Reserve: volume, TempDir: filepath.Join(volume, "tmp")})
		chunk := strings.Repeat("x", 50<<10)
		for name, fill := range map[string]func(p puppet, path string){
			"one file": func(p puppet, path string) {
				fd := p.open(success, root, path, oCreate, mayWrite)
				for err := success; err == success; {
					err = p.call("fd_write", fd, iovecAt, 1, resultAt)
				}
			},
			"holes": func(p puppet, path string) {
				fd := p.open(success, root, path, oCreate, mayWrite)
				p.want(success, "fd_filestat_set_size", fd, 100<<20)
				p.buffer("x")
				for at, err := 0, success; err == success; at += 4096 {
					err = p.call("fd_pwrite", fd, iovecAt, 1, at, resultAt)
				}
			},
		} {
			for _, folder := range []string{"/out", "/tmp"} {
				out := filepath.Join(volume, "out")
				must(t, os.Mkdir(out, 0o777))
				mounts := []Mount{{Host: out, Guest: "/out", Writable: true}, {Host: t.TempDir(), Guest: "/elsewhere", Writable: true}}
				got := runIn(t.Context(), t, r, Spec{Mounts: mounts}, func(p puppet) {
					p.buffer(chunk)
					fill(p, folder+"/full")
					var left syscall.Statfs_t
					must(t, syscall.Statfs(volume, &left))
					if free := int(left.Bavail) * int(left.Bsize); free < megabytes<<20/8 || free > megabytes<<20/7 {
						t.Errorf("%s in %s: %d bytes are free", name, folder, free)
					}
					p.write(success, p.open(success, root, "/elsewhere/file", oCreate, mayWrite), chunk)
					p.call("proc_exit", 1)
				})
				wantResult(t, got, Failed, "a write was refused: the disk is nearly full")
				must(t, os.RemoveAll(out))
			}
		}
	})
}
