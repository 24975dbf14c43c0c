// Package webhook turns requests from other services into runs. It acknowledges one only once it is stored.
package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/egress"
	"github.com/chela-gateway/chela/internal/queue"
	"github.com/chela-gateway/chela/internal/store"
)

const (
	// MaxBody is the most that a request may carry.
	MaxBody = 256 << 10
	// maxBacklog is how many of one hook's runs may be unfinished.
	maxBacklog = 1000

	agentHook = "agent"
	wakeHook  = "wake"
)

// The ways in which a request is turned away, beside a [runner.Refusal] of its body.
var (
	ErrUnauthorized = errors.New("the secret or signature is missing or wrong")
	ErrTooMany      = errors.New("too many requests; try again later")
)

// A Receiver serves the configured hooks.
type Receiver struct {
	Runs *runner.Runner

	settings atomic.Pointer[Settings]
	// limiters outlive a change of config. They are by name and rate.
	limiters sync.Map
}

// Configure applies to the requests that come from now on.
func (r *Receiver) Configure(settings Settings) {
	r.Runs.Redactor.AddLikely(settings.Secrets()...)
	r.settings.Store(&settings)
	for name, hook := range settings.Inbound {
		if hook.SOP == "" || !r.Runs.Serving {
			continue
		}
		if _, err := r.Runs.SOPs.Load(hook.SOP); err != nil {
			r.Runs.Log.Warn("a webhook will turn requests away until its SOP is mended", "hook", name, "error", err)
		}
	}
}

// An Endpoint is one hook, as it was configured when a request came.
type Endpoint struct {
	Hook
	name     string
	receiver *Receiver
	settings *Settings
}

// NameIn reports whether a path is where a hook would be.
func NameIn(path string) (name string, found bool) {
	if name, found = strings.CutPrefix(path, "/hooks/"); found {
		return name, true
	}
	return strings.CutPrefix(path, "/goclaw/hook/")
}

// Find returns nil for a path that is no hook's, which a plugin may then serve.
func (r *Receiver) Find(path string) *Endpoint {
	name, found := NameIn(path)
	settings := r.settings.Load()
	if !found || settings.Enabled != nil && !*settings.Enabled {
		return nil
	}
	name = strings.TrimSuffix(name, "/")
	hook, found := settings.Inbound[name]
	if (name == agentHook || name == wakeHook) && settings.Token != "" {
		hook, found = Hook{Secret: settings.Token, Owner: settings.Owner, PerMinute: settings.PerMinute}, true
	}
	if !found {
		return nil
	}
	return &Endpoint{hook, name, r, settings}
}

// A Receipt says that a request is stored.
type Receipt struct {
	OK        bool   `json:"ok"`
	RunID     string `json:"runId"`
	Duplicate bool   `json:"duplicate,omitempty"`
	// Wait is set if the sender asked to hear how the run ends.
	Wait bool `json:"-"`
}

// Receive stores a run for a request, unless it has one for that idempotency key already.
func (e *Endpoint) Receive(header http.Header, body []byte) (Receipt, error) {
	if !e.authentic(header, body) {
		return Receipt{}, ErrUnauthorized
	}
	order, err := e.read(header, body)
	if err != nil {
		return Receipt{}, err
	}
	run := &runner.Run{ID: runner.NewID(), Source: "hook:" + e.name, Title: "The webhook " + e.name, Work: order.work, Target: order.target}
	if key := e.idempotencyKey(header, order.key, body); key != "" {
		sum := sha256.Sum256([]byte(e.name + " " + key))
		run.ID = "hook-" + hex.EncodeToString(sum[:12])
	}
	receipt, runs := Receipt{OK: true, RunID: run.ID, Wait: order.wait}, e.receiver.Runs
	if earlier, err := store.JobRun[struct{}](runs.Store, run.ID); earlier != nil || err != nil {
		receipt.Duplicate = true
		return receipt, err
	}
	// Only what is authentic and new counts, so that a stranger cannot use up the sender's share.
	if !e.limiter().Allow() {
		return receipt, ErrTooMany
	}
	err = runs.Queue.Transact(func(tx queue.Tx) error {
		if open, err := tx.CountOpenJobRuns(run.Source); err != nil || open >= maxBacklog {
			return cmp.Or(err, ErrTooMany)
		}
		added, err := runs.Add(tx, run, "")
		receipt.Duplicate = !added
		return err
	})
	return receipt, err
}

func (e *Endpoint) limiter() *rate.Limiter {
	perMinute := cmp.Or(e.PerMinute, defaultPerMinute)
	limiter, _ := e.receiver.limiters.LoadOrStore(fmt.Sprint(e.name, " ", perMinute), rate.NewLimiter(rate.Every(time.Minute/time.Duration(perMinute)), perMinute))
	return limiter.(*rate.Limiter)
}

func (e *Endpoint) authentic(header http.Header, body []byte) bool {
	if e.HMAC == "" {
		given := cmp.Or(header.Get("X-Webhook-Secret"), header.Get("X-Openclaw-Token"), header.Get("X-Gitlab-Token"), access.Bearer(&http.Request{Header: header}))
		return hmac.Equal([]byte(given), []byte(strings.TrimSpace(e.Secret)))
	}
	given := cmp.Or(header.Get("X-Hub-Signature-256"), header.Get(egress.SignatureHeader))
	if e.SignatureHeader != "" {
		given = header.Get(e.SignatureHeader)
	}
	given = strings.TrimPrefix(given, "sha256=")
	if sum, err := base64.StdEncoding.DecodeString(given); err == nil && len(sum) == sha256.Size {
		given = hex.EncodeToString(sum)
	}
	return hmac.Equal([]byte("sha256="+strings.ToLower(given)), []byte(egress.Sign(strings.TrimSpace(e.HMAC), body)))
}

// idempotencyKey is the body itself for a signed request: no header is signed, so a replay could change them all.
func (e *Endpoint) idempotencyKey(header http.Header, inBody string, body []byte) string {
	if e.HMAC != "" {
		return "signed " + string(body)
	}
	return cmp.Or(header.Get("Idempotency-Key"), header.Get("X-Idempotency-Key"), header.Get("X-Openclaw-Idempotency-Key"), header.Get("X-Gitlab-Event-Uuid"), inBody)
}
