package config

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
)

// This file reads what a job may reach.

// A DirCheck looks at a granted folder on this machine, which parsing alone does not.
type DirCheck func(runtime.Mount) error

// ErrDir is matched by the error of a file that a [DirCheck] refused, and that may be
// accepted later as it is.
var ErrDir = errors.New("a granted folder was refused")

// Secret says where a value is to be read at each run: from a variable or from a file.
type Secret struct {
	Name      string // of the job's variable
	Env, File string // one is empty
}

// ParseDir reads "HOST:GUEST", with ":rw" or ":ro" or neither. A relative HOST starts at base.
func ParseDir(text, base string) (runtime.Mount, error) {
	var m runtime.Mount
	if i := strings.LastIndexByte(text, ':'); i >= 0 {
		if mode := strings.ToLower(text[i+1:]); mode == "rw" || mode == "ro" {
			text, m.Writable = text[:i], mode == "rw"
		}
	}
	i := strings.LastIndexByte(text, ':')
	if i <= len(filepath.VolumeName(text))-1 || i <= 0 || !strings.HasPrefix(text[i+1:], "/") || strings.ContainsRune(text, 0) {
		return m, errors.New(`is not a folder and where the job sees it: write "./in:/in", or "./out:/out:rw" to let it write`)
	}
	if strings.HasPrefix(text, "~") {
		return m, errors.New(`starts with "~", which is not expanded: write the folder's full path`)
	}
	m.Host, m.Guest = resolve(base, text[:i]), path.Clean(text[i+1:])
	return m, nil
}

func describeDir(m runtime.Mount) string {
	if m.Writable {
		return m.Host + " as " + m.Guest + ", writable"
	}
	return m.Host + " as " + m.Guest + ", read-only"
}

func resolve(base, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(base, name)
}

const maxDirs = 64

func setDirs(j *Job, v value) error {
	d := v.decoder
	for _, item := range v.items() {
		var text string
		if err := item.text(&text); err != nil {
			return err
		}
		m, err := ParseDir(text, d.dir)
		switch {
		case err != nil:
			return item.errorf("%v", err)
		case len(j.Dirs) == maxDirs:
			return fmt.Errorf("dirs has more than the limit of %d folders", maxDirs)
		case slices.ContainsFunc(j.Dirs, func(other runtime.Mount) bool { return other.Guest == m.Guest }):
			return item.errorf("is the second folder at %s: give each its own place", m.Guest)
		}
		j.Dirs = append(j.Dirs, m)
		if d.checkDir == nil || !j.Enabled {
			continue
		}
		if _, checked := d.dirs[m]; !checked {
			d.dirs[m] = d.checkDir(m)
		}
		if err := d.dirs[m]; err != nil {
			d.refusedDir = true
			return fmt.Errorf("dirs: %s: %w", quote(text), err)
		}
	}
	return nil
}

func setHosts(j *Job, v value) error {
	for _, item := range v.items() {
		var text string
		if err := item.text(&text); err != nil {
			return err
		}
		grant, err := hostapi.ParseGrant(text)
		if err != nil {
			return v.wrap(err)
		}
		j.Hosts = append(j.Hosts, grant)
	}
	return nil
}

const secretForm = `write { env = "VARIABLE" } or { file = "path" }`

// setSecrets never shows a value that it refuses, which may be the secret itself.
func setSecrets(j *Job, v value) error {
	entries, ok := v.raw.(table)
	if !ok {
		return errors.New(`secrets is not a table: write secrets = { TOKEN = { env = "API_TOKEN" } }`)
	}
	for name, raw := range entries {
		at := child(v.key, name)
		secret, err := value{v.decoder, at, raw}.secret()
		if err == nil {
			_, err = envPair(name, value{v.decoder, at, ""})
		}
		if err == nil && slices.ContainsFunc(j.Env, func(pair string) bool { return envName(pair) == name }) {
			err = fmt.Errorf("secrets: %s is in env too: remove it there", name)
		}
		v.decoder.report(at, err)
		secret.Name = name
		j.Secrets = append(j.Secrets, secret)
	}
	slices.SortFunc(j.Secrets, func(a, b Secret) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

func (v value) secret() (Secret, error) {
	source, _ := v.raw.(table)
	env, _ := source["env"].(string)
	file, _ := source["file"].(string)
	switch {
	case len(source) != 1 || env+file == "":
		return Secret{}, fmt.Errorf("%s must say where to read the secret, and not hold it: %s", v.name(), secretForm)
	case strings.Contains(env+file, "://"):
		return Secret{}, fmt.Errorf("%s has a URL where the name of a variable or a file belongs: %s", v.name(), secretForm)
	case file != "":
		return Secret{File: resolve(v.decoder.dir, file)}, nil
	case strings.ContainsAny(env, "$= "):
		return Secret{}, fmt.Errorf(`%s: env takes the bare name of a variable, such as "API_TOKEN"`, v.name())
	}
	return Secret{Env: env}, nil
}
