package web

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/secret"
)

const (
	hooksPath = "/hooks/"
	// maxHeld bounds the bytes of all bodies in memory. Anybody can send one, since a signature is checked last.
	maxHeld = 128 << 20
)

var (
	errNoHook  = &api.Error{Status: http.StatusNotFound, Message: "there is no such hook, or its secret was not proved"}
	errCrowded = &api.Error{Status: http.StatusTooManyRequests, Message: "too many deliveries are on their way"}
)

// hooks starts jobs for those who prove a job's own secret. It tells all others the same.
type hooks struct {
	service api.Service
	file    func() *config.File
	log     *slog.Logger
	decoy   string // stands in for the secret of a hook that is not there

	held   atomic.Int64 // bytes of bodies
	warned atomic.Int64 // when the log last heard of a secret that cannot be read, in Unix seconds
}

func newHooks(s Site, log *slog.Logger) *hooks {
	return &hooks{service: s.Service, file: s.File, log: log, decoy: rand.Text()}
}

func (h *hooks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		api.Refuse(w, http.StatusMethodNotAllowed, "a hook takes POST")
		return
	}
	run, err := h.deliver(r)
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintf(w, "{\"run\":\"%d\"}\n", run)
		return
	}
	status, message := api.Status(err), err.Error()
	if status >= http.StatusInternalServerError { // whose words may name a path
		message = "the delivery cannot be stored now"
	}
	if status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
		w.Header().Set("Retry-After", api.RetryAfter)
	}
	api.Refuse(w, status, message)
}

func (h *hooks) deliver(r *http.Request) (int64, error) {
	if r.ContentLength > api.MaxInput {
		return 0, api.ErrTooLarge
	}
	counted := &heldBody{Reader: io.LimitReader(r.Body, api.MaxInput+1), all: &h.held}
	defer func() { h.held.Add(-counted.own) }()
	body, err := io.ReadAll(counted)
	switch {
	case errors.Is(err, errCrowded):
		return 0, err
	case err != nil:
		return 0, &api.Error{Status: http.StatusBadRequest, Message: "the body cannot be read"}
	case len(body) > api.MaxInput:
		return 0, api.ErrTooLarge
	}
	job := h.file().Find(r.URL.Path[len(hooksPath):])
	value := h.secretOf(job)
	keys, proved := prove(r, body, value, time.Now())
	if !proved || job == nil {
		return 0, errNoHook
	}
	masked, _ := secret.NewMask(value).Piece(body, false)
	return h.service.Deliver(r.Context(), job.Name, api.Delivery{Body: body, Keys: keys, HasProof: !bytes.Equal(masked, body)})
}

// secretOf returns one that nobody can prove, unless the job has a hook whose secret can be read.
func (h *hooks) secretOf(job *config.Job) string {
	if job == nil || !job.HasHook() {
		return h.decoy
	}
	value, err := secret.Read(job.Hook)
	if err == nil {
		return value
	}
	if now, last := time.Now().Unix(), h.warned.Load(); now-last >= 60 && h.warned.CompareAndSwap(last, now) {
		h.log.Error("its hook takes no delivery", "job", job.Name, "error", err)
	}
	return h.decoy
}

// heldBody counts what is read of a body towards maxHeld.
type heldBody struct {
	io.Reader
	all *atomic.Int64
	own int64
}

func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.own += int64(n); b.all.Add(int64(n)) > maxHeld {
		return n, errCrowded
	}
	return n, err
}
