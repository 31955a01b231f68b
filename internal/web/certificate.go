package web

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
)

// certificate follows a pair of files. It reads them at each handshake, which
// costs less than the handshake's signature, and misses no way of replacing them.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu              sync.Mutex
	certPEM, keyPEM []byte // as last seen, good or not
	good            *tls.Certificate
}

// refresh returns an error once for each content that does not load.
func (c *certificate) refresh() error {
	certPEM, certErr := os.ReadFile(c.certFile)
	keyPEM, keyErr := os.ReadFile(c.keyFile)
	if c.good != nil && bytes.Equal(certPEM, c.certPEM) && bytes.Equal(keyPEM, c.keyPEM) {
		return nil
	}
	c.certPEM, c.keyPEM = certPEM, keyPEM
	if err := errors.Join(certErr, keyErr); err != nil {
		return fmt.Errorf("read the certificate: %w", err)
	}
	pair, err := tls.X509KeyPair(bytes.TrimPrefix(certPEM, []byte(bom)), bytes.TrimPrefix(keyPEM, []byte(bom)))
	if err != nil {
		return fmt.Errorf("%s and %s are not a certificate and its key in PEM: %w", c.certFile, c.keyFile, err)
	}
	if c.good != nil {
		c.log.Info("loaded the new certificate in " + c.certFile)
	}
	c.good = &pair
	return nil
}

// get keeps to the last good pair while a renewal has replaced one file of the two.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.refresh(); err != nil {
		c.log.Warn("the last good certificate stays in use", "error", err)
	}
	return c.good, nil
}
