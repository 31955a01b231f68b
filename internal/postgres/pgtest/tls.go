package pgtest

import (
	"os"
	"path/filepath"
	"testing"
)

// OfferTLS restarts the server with a certificate and its key, both in PEM. Clients may still do without.
func (s *Server) OfferTLS(t testing.TB, certificate, key []byte) {
	t.Helper()
	for name, text := range map[string][]byte{"server.crt": certificate, "server.key": key} {
		path := filepath.Join(s.dir, "data", name)
		check(t, os.WriteFile(path, text, 0o600))
		_, err := handOver(path)
		check(t, err)
	}
	s.options = append(s.options, "ssl=on")
	s.Restart(t, Fast)
}
