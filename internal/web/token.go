package web

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

const (
	minToken = 16
	maxToken = 4096
	bom      = "\ufeff"
)

// readToken returns the token in a file, without what editors put around it. Its
// errors never quote the content.
func readToken(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("read the token: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 2*maxToken))
	if err != nil {
		return "", fmt.Errorf("read the token: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), bom))
	var fault string
	switch {
	case token == "":
		fault = "is empty"
	case len(token) > maxToken:
		fault = fmt.Sprintf("is over the limit of %d characters", maxToken)
	case strings.ContainsRune(token, 0):
		fault = "is not saved as UTF-8 text"
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		fault = "must be one word of ASCII letters, digits and punctuation"
	case len(token) < minToken:
		fault = fmt.Sprintf("is too short to be safe: it needs %d characters", minToken)
	default:
		return token, nil
	}
	return "", fmt.Errorf(`the token in %s %s; "openssl rand -hex 16" makes a good one`, path, fault)
}

// createToken writes a new token, unless the file is there.
func createToken(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("create the token: %w", err)
	}
	_, err = file.WriteString(rand.Text() + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("create the token: %w", errors.Join(err, os.Remove(path)))
	}
	return nil
}
