package web

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/wasched/wasched/internal/api"
)

// Options says where a server listens, and whom it lets in.
type Options struct {
	// Address is what [ParseAddress] returned.
	Address string
	// TokenFile holds the token. Default: "token" in the server's folder, made on first use.
	TokenFile string
	// MetricsTokenFile holds a token that opens the metrics alone. Default: none.
	MetricsTokenFile string
	// CertFile and KeyFile turn on TLS. Default: plain HTTP.
	CertFile, KeyFile string
}

// ParseAddress checks a HOST:PORT. A port alone is one of loopback.
func ParseAddress(text string) (string, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text = "127.0.0.1:" + text
	}
	_, port, err := net.SplitHostPort(text)
	if err != nil || strings.Contains(text, "/") {
		return "", errors.New("write a host and a port, such as 127.0.0.1:7070 or [::1]:7070")
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("the port %q is not a number from 0 to 65535", port)
	}
	return text, nil
}

// Server is a port, and the tokens that open it.
type Server struct {
	options  Options
	log      *slog.Logger
	guard    guard
	listener net.Listener
	http     *api.Server
}

// Listen does all that can fail: it reads the tokens and the certificate, and takes
// the port. Clients wait until [Server.Serve]. The caller has folder to itself.
func Listen(o Options, folder string, log *slog.Logger) (_ *Server, err error) {
	if o.TokenFile == "" {
		o.TokenFile = filepath.Join(folder, "token")
		if err := createToken(o.TokenFile); err != nil {
			return nil, err
		}
	}
	s := &Server{options: o, log: log, http: api.NewServer(log)}
	s.http.MaxHeaderBytes, s.http.ConnState = 64<<10, new(crowd).track
	if s.guard.token, err = readToken(o.TokenFile); err != nil {
		return nil, err
	}
	if o.MetricsTokenFile != "" {
		if s.guard.metricsToken, err = readToken(o.MetricsTokenFile); err != nil {
			return nil, err
		}
		if s.guard.metricsToken == s.guard.token {
			return nil, fmt.Errorf("the token in %s is the one that opens everything: give the metrics one of their own", o.MetricsTokenFile)
		}
	}
	if s.secure() {
		c := &certificate{certFile: o.CertFile, keyFile: o.KeyFile, log: log}
		if err := c.refresh(); err != nil {
			return nil, err
		}
		s.http.TLSConfig = &tls.Config{GetCertificate: c.get, NextProtos: []string{"h2", "http/1.1"}}
	}
	if s.listener, err = net.Listen("tcp", o.Address); errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: the port is in use; stop what has it, or give --listen another", o.Address)
	} else if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", o.Address, err)
	}
	if s.secure() {
		s.listener = tls.NewListener(s.listener, s.http.TLSConfig.Clone())
	}
	return s, nil
}

func (s *Server) secure() bool { return s.options.CertFile != "" }

func (s *Server) address() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// Serve logs the address, and answers in the background until [Server.Close].
func (s *Server) Serve(site Site) {
	s.log.Info(fmt.Sprintf("listening on %s; the token is in %s", s.url(), s.options.TokenFile),
		"event", "listen", "address", s.address().String(), "url", s.url())
	if !s.secure() && !s.address().IP.IsLoopback() {
		s.log.Warn(fmt.Sprintf("other machines can reach %s, and without TLS the token crosses the network in the clear: "+
			"add --tls-cert and --tls-key, or listen on 127.0.0.1:%d", s.options.Address, s.address().Port))
	}
	s.http.Start(s.listener, site.handler(s.guard, s.log))
}

// url keeps the host as it was given, since a certificate is for a name.
func (s *Server) url() string {
	host, _, _ := net.SplitHostPort(s.options.Address) // Listen has accepted it
	if s.address().IP.IsUnspecified() {
		host = "localhost"
	}
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(s.address().Port))}
	if s.secure() {
		u.Scheme = "https"
	}
	return u.String()
}

// SignInLink returns a link with the token in it. Keep it out of logs.
func (s *Server) SignInLink() string {
	return s.url() + signInPath + "?token=" + url.QueryEscape(s.guard.token)
}

// Close lets requests in progress finish, briefly, and frees the port.
func (s *Server) Close() {
	s.http.Close()
	s.listener.Close() // which is still open if Serve never got to it
}
