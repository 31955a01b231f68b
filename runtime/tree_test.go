package runtime

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func (p puppet) wantNames(path, want string) {
	p.t.Helper()
	names := p.list(p.open(success, root, path, oDirectory, 0), 4096, func() {})
	if slices.Sort(names); strings.Join(names, " ") != strings.TrimSpace(". .. "+want) {
		p.t.Errorf("%s holds %q, want %s", path, names, want)
	}
}

func (p puppet) wantContent(path, want string) {
	p.t.Helper()
	if got := p.read(p.open(success, root, path, 0, mayRead), 100); got != want {
		p.t.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func TestWhatIsNotGrantedDoesNotExist(t *testing.T) {
	mounts := []Mount{{Host: tree(t, "a"), Guest: "/data/in"}, {Host: tree(t, "b"), Guest: "/data/out", Writable: true}}
	play(t, mounts, func(p puppet) {
		p.wantNames("/", "data dev etc tmp usr")
		p.wantNames("data", "in out")
		p.wantNames("/dev", "null stderr stdin stdout urandom zero")
		for _, path := range []string{"etc/passwd", "/home", "data/other/file", "dev/tty", "proc/self/environ", "../../etc/hosts"} {
			p.stat(errNoent, root, path)
			p.open(errNoent, root, path, 0, mayRead)
			p.want(errNoent, "path_unlink_file", root, path)
		}
		p.open(errRofs, root, "new", oCreate, mayWrite)
		p.open(errNoent, root, "absent/new", oCreate, mayWrite)
		p.want(errRofs, "path_create_directory", root, "data/new")
		for _, path := range []string{"/", "data", "data/in", "tmp"} { // as mkdir -p counts on
			p.want(errExist, "path_create_directory", root, path)
		}
		p.want(errRofs, "path_rename", secondMount, "b", root, "data/b")
		p.want(errRofs, "path_unlink_file", root, "dev/null")
		p.stat(errNotdir, root, "dev/null/below")

		p.stat(success, firstMount, "../out/b")
		data, _, _ := p.stat(success, root, "data")
		if up, kind, _ := p.stat(success, p.open(success, root, "data/in", oDirectory, 0), ".."); up != data || kind != isFolder {
			t.Errorf(`".." has the inode %d and the kind %d`, up, kind)
		}
	})
}

func TestTheNearestGrantCounts(t *testing.T) {
	outer := Mount{Host: tree(t, "file", "in/hidden"), Guest: "/", Writable: true}
	inner := []Mount{{Host: tree(t, "shown"), Guest: "/in"}, {Host: tree(t, "deep"), Guest: "/a/b"}}
	for _, mounts := range [][]Mount{append([]Mount{outer}, inner...), append(inner, outer)} {
		play(t, mounts, func(p puppet) {
			p.wantNames(".", "a file in")
			p.wantNames("in", "shown")
			p.wantNames("a", "b")
			p.wantContent("a/b/deep", "deep")
			p.open(errRofs, root, "in/new", oCreate, mayWrite)
			p.want(errXdev, "path_rename", root, "file", root, "in/file")
		})
	}
}

func TestWhatEveryGuestHasGivesWayToGrants(t *testing.T) {
	work := tree(t, "tmp/own", "etc/localtime")
	play(t, []Mount{{Host: work, Guest: "/", Writable: true}, {Host: tree(t, "null"), Guest: "/dev"}}, func(p puppet) {
		p.wantNames("/tmp", "own")
		p.want(success, "path_unlink_file", root, "tmp/own")
		p.want(success, "path_remove_directory", root, "tmp")
		p.want(success, "path_create_directory", root, "tmp")
		p.write(success, p.open(success, root, "tmp/again", oCreate, mayWrite), "kept")
		p.wantContent("/etc/localtime", "etc/localtime")
		p.wantContent("/dev/null", "null")
		p.stat(success, root, "/dev/zero")
		p.stat(success, root, "/usr/share/zoneinfo/UTC")
		p.write(success, p.open(success, root, "usr", oCreate, mayWrite), "a name like any other")
	})
	wantFile(t, filepath.Join(work, "usr"), "a name like any other")
	wantFile(t, filepath.Join(work, "tmp/again"), "kept")

	work = t.TempDir()
	play(t, []Mount{{Host: work, Guest: "/", Writable: true}}, func(p puppet) {
		p.open(success, root, "tmp/private", oCreate, mayWrite)
		p.wantNames("/", "")
	})
}

func TestCLibrariesLearnWhatCanBeWritten(t *testing.T) {
	play(t, []Mount{{Host: t.TempDir(), Guest: "/in"}, {Host: t.TempDir(), Guest: "/out", Writable: true}}, func(p puppet) {
		var got []string
		for fd := root; p.call("fd_prestat_get", fd, resultAt) == success; fd++ {
			length := le.Uint32(p.Read(resultAt+4, 4))
			p.want(success, "fd_prestat_dir_name", fd, bufferAt, int(length))
			p.want(success, "fd_fdstat_get", fd, resultAt)
			got = append(got, fmt.Sprint(string(p.Read(bufferAt, length)), " ", p.Read(resultAt+16, 1)[0]&mayWrite != 0))
		}
		if want := "/ false, /in false, /out true, //tmp true, //dev true"; strings.Join(got, ", ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
		const mayAllocate = 1 << 8 // what is left of an open for writing, in a folder that lacks mayWrite
		p.open(errRofs, firstMount, "new", oCreate, mayAllocate)
	})
}

func TestDevices(t *testing.T) {
	var stdout, stderr strings.Builder
	spec := Spec{Stdin: strings.NewReader("input"), Stdout: &stdout, Stderr: &stderr}
	must(t, runIn(t.Context(), t, newRuntime(t, Options{}), spec, func(p puppet) {
		for _, name := range []string{"null", "zero", "stdout", "stderr"} {
			p.write(success, p.open(success, root, "/dev/"+name, oCreate|oTruncate, mayWrite), "to "+name)
		}
		p.wantContent("/dev/null", "")
		p.wantContent("/dev/zero", strings.Repeat("\x00", 100))
		p.wantContent("/dev/stdin", "input")
		random := p.open(success, root, "/dev/urandom", 0, mayRead)
		if first := p.read(random, 16); first == p.read(random, 16) {
			t.Error("random bytes repeat")
		}
		if _, kind, _ := p.stat(success, root, "/dev/null"); kind != isDevice {
			t.Errorf("/dev/null is of kind %d", kind)
		}
	}).Err)
	if stdout.String() != "to stdout" || stderr.String() != "to stderr" {
		t.Errorf("printed %q and %q", &stdout, &stderr)
	}
}

func TestTheLocalZoneIsTheRuns(t *testing.T) {
	r := newRuntime(t, Options{})
	zones := []*time.Location{time.UTC, time.FixedZone("", 5*3600+45*60)}
	for _, name := range []string{"America/Los_Angeles", "Europe/Dublin", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia"} {
		zone, err := time.LoadLocation(name)
		must(t, err)
		zones = append(zones, zone)
	}
	for _, zone := range zones {
		must(t, runIn(t.Context(), t, r, Spec{Zone: zone}, func(p puppet) {
			p.open(errRofs, root, "/etc/localtime", 0, mayWrite)
			p.open(errRofs, root, "/usr/share/zoneinfo/UTC", 0, mayWrite)
			got, err := time.LoadLocationFromTZData("", []byte(p.read(p.open(success, root, "/etc/localtime", 0, mayRead), 60_000)))
			if err != nil {
				t.Errorf("%s: %v", zone, err)
				return
			}
			for at := time.Date(1880, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() < 2200; at = at.Add(127 * time.Hour) {
				if a, b := at.In(got), at.In(zone); a.Format(time.RFC1123+" -07:00") != b.Format(time.RFC1123+" -07:00") || a.IsDST() != b.IsDST() {
					t.Errorf("%s: got %v, want %v", zone, a, b)
					return
				}
			}
		}).Err)
	}
}

func TestTheMachinesAuthoritiesCanBeRead(t *testing.T) {
	bundle, err := os.ReadFile("/etc/ssl/certs/ca-certificates.crt")
	if named := os.Getenv("SSL_CERT_FILE"); named != "" {
		bundle, err = os.ReadFile(named)
	}
	if err != nil {
		t.Skip("this machine keeps them elsewhere")
	}
	play(t, nil, func(p puppet) {
		for _, path := range []string{"/etc/ssl/cert.pem", "/etc/ssl/certs/ca-certificates.crt"} {
			_, kind, size := p.stat(success, root, path)
			if start := p.read(p.open(success, root, path, 0, mayRead), 500); kind != isFile || size != len(bundle) || !bytes.HasPrefix(bundle, []byte(start)) {
				t.Errorf("%s has %d bytes of %d, or others", path, size, len(bundle))
			}
		}
		p.wantNames("/etc/ssl", "cert.pem certs")
	})
}

func TestAFolderThatAnotherHasSwappedIsSeen(t *testing.T) {
	dir := tree(t, "current/old", "next/new")
	play(t, []Mount{{Host: dir, Guest: "/"}}, func(p puppet) {
		p.stat(success, root, "current/old")
		must(t, os.Rename(filepath.Join(dir, "current"), filepath.Join(dir, "past")))
		must(t, os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "current")))
		p.read(0, 1) // by which it could have heard of that
		p.stat(success, root, "current/new")

		must(t, os.Rename(filepath.Join(dir, "current"), filepath.Join(dir, "next")))
		p.started = p.started.Add(-2 * time.Millisecond)
		p.stat(errNoent, root, "current/new")
	})
}
