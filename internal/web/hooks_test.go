package web

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/console"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// hookSecret and the two signatures that tests name are the examples of Standard Webhooks and of GitHub.
const hookSecret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

type hookRig struct {
	*testing.T
	site      http.Handler
	scheduler *scheduler.Scheduler
	ended     chan journal.Record
	full      bool // the disk is
}

func newHookRig(t *testing.T) *hookRig {
	t.Setenv("HOOK", hookSecret)
	t.Setenv("TOKEN", "swordfish-5f1c9a")
	file, err := config.Parse("schedules.toml", []byte(`[jobs]
deploy = { hook.env = "HOOK", params = ["DAY"], secrets.TOKEN.env = "TOKEN" }
unset = { hook.env = "ABSENT" }
plain = { schedule = "manual", params = "args" }`), nil)
	must(t, err)
	r := &hookRig{T: t, ended: make(chan journal.Record, 100)}
	r.scheduler, err = scheduler.New(scheduler.Options{Listeners: []func(journal.Record){func(record journal.Record) { r.ended <- record }}})
	must(t, err)
	for _, job := range file.Jobs {
		must(t, r.scheduler.Add(job.Plan(scheduler.Func(func(context.Context) error { return nil }))))
	}
	r.scheduler.Start()
	t.Cleanup(func() { must(t, r.scheduler.Stop(context.Background())) })
	inForce := func() *config.File { return file }
	service := api.Local{File: inForce, Scheduler: r.scheduler, Spares: func(int64) bool { return !r.full }}
	r.site = Site{Source: console.Source{Service: service, File: inForce}, Metrics: http.NotFoundHandler()}.handler(guard{token: token}, slog.New(slog.DiscardHandler))
	return r
}

// want sends "METHOD PATH" with a body, and headers of the form "Name: value".
func (r *hookRig) want(status int, text, request, body string, headers ...string) *httptest.ResponseRecorder {
	r.Helper()
	method, path, _ := strings.Cut(request, " ")
	sent, answer := httptest.NewRequest(method, path, io.MultiReader(strings.NewReader(body))), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		sent.Header.Set(name, value)
	}
	if r.site.ServeHTTP(answer, sent); answer.Code != status || !strings.Contains(answer.Body.String(), text) {
		r.Errorf("%s %q: %d %.300s, want %d and %s", request, headers, answer.Code, answer.Body, status, text)
	}
	return answer
}

const (
	proof    = "Authorization: Bearer " + hookSecret
	operator = "Authorization: Bearer " + token
)

func byGitHub(secret, body string) string {
	return "X-Hub-Signature-256: sha256=" + hex.EncodeToString(sign([]byte(secret), "", []byte(body)))
}

func byStandard(id, body string, at time.Time) []string {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(hookSecret, "whsec_"))
	signature := base64.StdEncoding.EncodeToString(sign(key, fmt.Sprint(id, ".", at.Unix(), "."), []byte(body)))
	return []string{"Webhook-Id: " + id, fmt.Sprint("Webhook-Timestamp: ", at.Unix()), "Webhook-Signature: v1,b2xk v1," + signature}
}

func TestSignaturesAreThoseOfThePublishedExamples(t *testing.T) {
	if got := byGitHub("It's a Secret to Everybody", "Hello, World!"); !strings.HasSuffix(got, "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17") {
		t.Error(got)
	}
	if got := byStandard("msg_p5jXN8AQM9LWM0D4loKWxJek", `{"test": 2432232314}`, time.Unix(1614265330, 0))[2]; !strings.HasSuffix(got, "g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=") {
		t.Error(got)
	}
}

func TestAWrongProofLooksLikeAnUnknownJob(t *testing.T) {
	r := newHookRig(t)
	unknown := fmt.Sprint(r.want(404, "", "POST /hooks/nobody", "x", proof))
	for path, tries := range map[string][][]string{
		"deploy": {
			{}, {"Authorization: Bearer "}, {operator}, {byGitHub("other", "x")}, {byGitHub(hookSecret, "y")}, {"X-Hub-Signature-256: sha256="},
			byStandard("a", "y", time.Now()), byStandard("a", "x", time.Now().Add(-6*time.Minute)), byStandard("a", "x", time.Now().Add(6*time.Minute)),
		},
		"unset": {{"Authorization: Bearer "}, {byGitHub("", "x")}}, "plain": {{proof}, {operator}}, "": {{proof}}, "deploy/more": {{proof}},
	} {
		for _, headers := range tries {
			if got := fmt.Sprint(r.want(404, "", "POST /hooks/"+path, "x", headers...)); got != unknown {
				t.Errorf("%s %q got %s, and an unknown job %s", path, headers, got, unknown)
			}
		}
	}
	r.want(405, "", "GET /hooks/deploy", "", proof)
	r.want(401, "", "POST /api/v1/jobs/deploy/trigger", "", proof)
	r.want(403, "", "POST /api/v1/jobs/deploy/deliver", "{}", operator)
	r.want(202, `{"run":"1"}`, "POST /hooks/deploy", "x", proof) // so nothing has started before
}

func TestADeliveryThatComesAgainGetsTheSameRun(t *testing.T) {
	r := newHookRig(t)
	r.want(202, `"1"`, "POST /hooks/deploy?DAY=1", "same", proof, "Origin: https://elsewhere.example")
	r.want(202, `"2"`, "POST /hooks/deploy", "same", proof, "Idempotency-Key: k")
	r.want(202, `"2"`, "POST /hooks/deploy", "other", proof, "Idempotency-Key: k")
	r.want(202, `"3"`, "POST /hooks/deploy", "push", byGitHub(hookSecret, "push"), "X-GitHub-Delivery: 1")
	r.want(202, `"3"`, "POST /hooks/deploy", "push", strings.ToUpper(byGitHub(hookSecret, "push")), "X-GitHub-Delivery: 2")
	r.want(202, `"4"`, "POST /hooks/deploy", "event", byStandard("msg", "event", time.Now())...)
	r.want(202, `"4"`, "POST /hooks/deploy", "event", byStandard("msg", "event", time.Now().Add(-time.Minute))...)
	if first := <-r.ended; first.Cause != journal.Hook {
		t.Errorf("the record is %+v", first)
	}
	r.want(200, `{"input":{"text":"same"}}`, "GET /api/v1/runs/1/input", "", operator)
	r.want(303, "", "POST /runs/1/rerun", "", operator)
	for record := range r.ended {
		if record.Run == 5 {
			break
		}
	}
	r.want(200, `{"input":{"text":"same"}}`, "GET /api/v1/runs/5/input", "", operator)
}

func TestAnInputKnowsThatItHoldsTheProof(t *testing.T) {
	r := newHookRig(t)
	for _, body := range []string{"plain", "token=" + hookSecret, "token=" + strings.ReplaceAll(hookSecret, "_", "%5F")} {
		r.want(202, "", "POST /hooks/deploy", body, proof)
		data, err := r.scheduler.Data(t.Context(), (<-r.ended).Run)
		if must(t, err); string(data.Input.Stdin) != body || data.Input.HasProof != (body != "plain") {
			t.Errorf("%s is kept as %+v", body, data.Input)
		}
	}
}

func TestAHookIsRefusedPastItsLimits(t *testing.T) {
	r, largest := newHookRig(t), strings.Repeat("x", api.MaxInput)
	must(t, r.scheduler.Pause(t.Context(), "deploy"))
	r.want(413, "", "POST /hooks/deploy", largest+"x", proof)
	r.want(413, "", "POST /hooks/nobody", largest+"x")
	r.full = true
	r.want(507, "", "POST /hooks/deploy", "x", proof)
	r.full = false
	for range 64 {
		r.want(202, "", "POST /hooks/deploy", largest, proof)
	}
	if full := r.want(429, "64MiB", "POST /hooks/deploy", "x", proof); full.Header().Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
}

func TestACallerSetsOnlyTheParams(t *testing.T) {
	r := newHookRig(t)
	const deploy, plain = "POST /api/v1/jobs/deploy/trigger", "POST /api/v1/jobs/plain/trigger"
	r.want(403, `\"args\" cannot be set`, deploy, `{"args": []}`, operator)
	r.want(403, `\"PYTHONPATH\" cannot be set`, deploy, `{"env": {"DAY": "1", "PYTHONPATH": "/tmp"}}`, operator)
	r.want(403, "", plain, `{"env": {"args": "1"}}`, operator)
	r.want(400, "NUL", plain, `{"args": ["\u0000"]}`, operator)
	r.want(200, `"1"`, deploy, `{"env": {"DAY": "swordfish-5f1c9a"}, "input": {"hook": "`+hookSecret+`"}, "by": "another"}`, operator)
	if record := <-r.ended; record.By != "token" {
		t.Errorf("the record is %+v", record)
	}
	r.want(200, `{"env":["DAY=***"],"input":{"text":"{\"hook\": \"***\"}"}}`, "GET /api/v1/runs/1/input", "", operator)
	t.Setenv("TOKEN", "")
	r.want(200, `{"hidden":"secret TOKEN`, "GET /api/v1/runs/1/input", "", operator)
	r.want(200, `"2"`, plain, `{"args": ["x"], "input": "/w==", "encoding": "base64"}`, operator)
	<-r.ended
	r.want(200, `{"args":["x"],"input":{"text":"/w==","encoding":"base64"}}`, "GET /api/v1/runs/2/input", "", operator)
}
