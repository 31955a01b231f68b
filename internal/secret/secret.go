// Package secret reads a job's secrets, and keeps them out of what the job says.
package secret

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/spell"
)

const maxSize = 64 << 10

// Read returns a secret's value as it is now. The byte order mark and the line end
// that editors add to a file are not part of it.
func Read(s config.Secret) (string, error) {
	value, source := os.Getenv(s.Env), "the variable "+s.Env
	if s.File != "" {
		data, err := readFile(s.File)
		if err != nil {
			return "", fmt.Errorf("secret %s: %w", s.Name, err)
		}
		value, source = strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n"), s.File
	}
	switch {
	case value == "" && s.File == "":
		return "", fmt.Errorf("secret %s: %s is not set in wasched's environment, or is empty", s.Name, source)
	case value == "":
		return "", fmt.Errorf("secret %s: %s is empty", s.Name, source)
	case len(value) > maxSize:
		return "", fmt.Errorf("secret %s: %s is over the limit of %s", s.Name, source, spell.FormatSize(maxSize))
	case strings.ContainsRune(value, 0):
		return "", fmt.Errorf("secret %s: %s has a NUL, which a variable cannot hold: save it as UTF-8 text", s.Name, source)
	}
	return value, nil
}

func readFile(path string) ([]byte, error) {
	// Opening a pipe would block past the run's timeout.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New(path + " is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 2*maxSize))
}

// ReadAll returns the secrets as NAME=value, and their mask. Both cover those that
// could be read; the error names the others.
func ReadAll(secrets []config.Secret) (env []string, mask *Mask, err error) {
	var values []string
	for _, s := range secrets {
		value, readErr := Read(s)
		if err = errors.Join(err, readErr); readErr == nil {
			env, values = append(env, s.Name+"="+value), append(values, value)
		}
	}
	return env, NewMask(values...), err
}
