package wasi

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/wasched/wasched/runtime/internal/folder"
)

// This file holds what every guest finds, with no grant.

const (
	tmpPath         = "/tmp"
	devicesPath     = "/dev"
	zonesPath       = "/usr/share/zoneinfo"
	localZonePath   = "/etc/localtime"
	authoritiesPath = "/etc/ssl/cert.pem"
)

// builtin is a file or a folder that every guest has.
type builtin struct {
	path   string
	locate func(s *System, path string) place // for its path, or one below
}

var builtins = []builtin{
	{tmpPath, locateTmp},
	{zonesPath, locateZone},
	fileAt(localZonePath, func(s *System) *special { return hostsFile(zoneFile(s.zone())) }),
	fileAt(authoritiesPath, func(*System) *special { return hostsFile(authorities()) }),
	fileAt("/etc/ssl/certs/ca-certificates.crt", func(*System) *special { return hostsFile(authorities()) }),
	deviceAt("null", func(*System, []byte) int { return 0 }),
	deviceAt("zero", func(_ *System, p []byte) int { clear(p); return len(p) }),
	deviceAt("urandom", func(s *System, p []byte) int { s.fillRandom(p); return len(p) }),
	streamAt("stdin", 0), streamAt("stdout", 1), streamAt("stderr", 2),
	fileAt(OutputPath, outputSpecial), {InputsPath, locateInputs},
}

func (s *System) exists(b builtin) bool {
	at := b.locate(s, b.path)
	return at.mount != nil || at.names != nil || at.special != nil && at.special.missing() == nil
}

func fileAt(at string, file func(*System) *special) builtin {
	return builtin{at, func(s *System, path string) place {
		if path != at {
			return place{path: path, special: &special{err: syscall.ENOTDIR}}
		}
		return place{path: path, special: file(s)}
	}}
}

func deviceAt(name string, fill func(*System, []byte) int) builtin {
	return fileAt(devicesPath+"/"+name, func(s *System) *special {
		return &special{fill: func(p []byte) int { return fill(s, p) }}
	})
}

func streamAt(name string, fd int) builtin {
	return fileAt(devicesPath+"/"+name, func(s *System) *special { return &special{stream: new(s.standard(fd))} })
}

// special is a file of our own making. One of its fields is set or, if the host has nothing
// to make it of, none.
type special struct {
	content *string          // of a file that can only be read
	fill    func([]byte) int // reads from a device, which takes any write
	stream  *opening
	output  *System // whose output it is
	err     error
}

// hostsFile returns a file that is missing if the host has nothing to put in it.
func hostsFile(content string) *special {
	if content == "" {
		return &special{}
	}
	return &special{content: &content}
}

func (f *special) missing() error {
	if f.content == nil && f.fill == nil && f.stream == nil && f.output == nil {
		return cmp.Or[error](f.err, syscall.ENOENT)
	}
	return nil
}

func (f *special) stat(path string) (folder.Stat, error) {
	if f.content != nil {
		return madeUpStat(path, folder.Regular, len(*f.content)), nil
	}
	if f.output != nil {
		return madeUpStat(path, folder.Regular, len(f.output.output)), nil
	}
	return madeUpStat(path, folder.CharacterDevice, 0), f.missing()
}

// openSpecial is a special file that is open.
type openSpecial struct {
	*special
	path string
}

func (f openSpecial) Stat() (folder.Stat, error)           { return f.stat(f.path) }
func (openSpecial) WriteAt(p []byte, _ int64) (int, error) { return len(p), nil }
func (openSpecial) Close() error                           { return nil }

func (f openSpecial) ReadAt(p []byte, offset int64) (int, error) {
	if f.fill != nil {
		return f.fill(p), nil
	}
	return copy(p, (*f.content)[min(uint64(offset), uint64(len(*f.content))):]), nil
}

func locateTmp(s *System, path string) place {
	if s.tmp == nil {
		s.tmp = &mount{at: tmpPath, writable: true, quota: &quota{}}
	}
	return place{path: path, mount: s.tmp}
}

// machineHasZones is false in a bare container, and on Windows.
var machineHasZones = sync.OnceValue(func() bool {
	_, err := os.Stat(zonesPath + "/UTC")
	return err == nil
})

// locateZone serves the database that schedules go by: the machine's, or else the built-in one,
// which cannot be listed.
func locateZone(s *System, path string) place {
	if name, below := strings.CutPrefix(path, zonesPath+"/"); !machineHasZones() && below {
		return place{path: path, special: hostsFile(namedZoneFile(name))}
	} else if !machineHasZones() {
		return place{path: path}
	}
	if s.zones == nil {
		s.zones = &mount{at: zonesPath}
	}
	return place{path: path, mount: s.zones}
}

// ready opens a built-in mount at its first use.
func (s *System) ready(m *mount) (err error) {
	switch {
	case m.isOpen:
		return nil
	case m == s.zones:
		return s.openMount(m, "", zonesPath)
	case m.scratch == "":
		if m.scratch, err = s.Scratch.Make(); err != nil {
			s.Refusal = fmt.Errorf("the host cannot make a folder for %s: %w", tmpPath, err)
			return err
		}
	}
	return s.openMount(m, "", m.scratch)
}

// authorities returns the machine's bundle of certificate authorities, or nothing. Go does not say
// where it found its own, so these are the places of the common systems.
var authorities = sync.OnceValue(func() string {
	for _, path := range []string{
		os.Getenv("SSL_CERT_FILE"),
		"/etc/ssl/certs/ca-certificates.crt", // Debian, Alpine, Arch
		"/etc/pki/tls/certs/ca-bundle.crt",   // Fedora
		"/etc/ssl/ca-bundle.pem",             // SUSE
		"/etc/ssl/cert.pem",                  // macOS
	} {
		if bundle, err := os.ReadFile(path); err == nil {
			return string(bundle)
		}
	}
	return ""
})
