// Package approval holds a tool call until the owner allows it. Anything but a yes denies.
package approval

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/chela-gateway/chela/plugin"
)

const maxWaiting = 256

// A Request is a call that waits. What it shows is exactly what would run.
type Request struct {
	ID         string          `json:"id"`
	Tool       string          `json:"tool"`
	Args       json.RawMessage `json:"args"`
	Reason     string          `json:"reason"`
	AgentID    string          `json:"agentId"`
	SessionKey string          `json:"sessionKey"`
	RunID      string          `json:"runId,omitempty"`
	ExpiresAt  int64           `json:"expiresAtMs"`
	// Question is set, in place of a call, by a step of an SOP.
	Question string `json:"question,omitempty"`
	// Decision is set once it waits no more: "approved", "denied", "expired" or "withdrawn".
	Decision string `json:"decision,omitempty"`
}

// String is the question, on one line and with nothing in it that a screen would hide or obey.
func (r Request) String() string {
	args, _ := rewrite(r.Args) // On their way to a client they gain escapes, as in \u003e for >.
	asked := fmt.Sprintf("Agent %s wants to call %s %s (%s).", r.AgentID, r.Tool, args, r.Reason)
	if r.Question != "" {
		asked = fmt.Sprintf("A step of %s asks: %s", r.Tool, r.Question)
	}
	var question strings.Builder
	for _, letter := range asked {
		if unicode.IsPrint(letter) {
			question.WriteRune(letter)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, letter) {
			fmt.Fprintf(&question, `\u%04x`, unit)
		}
	}
	return question.String()
}

// rewrite writes JSON anew, so that a repeated key or an escape cannot show one thing and mean another.
func rewrite(data []byte) (json.RawMessage, error) {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var written bytes.Buffer
	encoder := json.NewEncoder(&written)
	encoder.SetEscapeHTML(false)
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	err := encoder.Encode(value)
	return bytes.TrimSpace(written.Bytes()), err
}

// Stored has the requests that outlive the gateway.
type Stored interface {
	Questions() []Request
	Decide(id string, approve bool) error
}

// Desk is where requests wait.
type Desk struct {
	// Announce hears of each request when it is made, and again with its decision. It must not block.
	Announce func(Request)
	// Stored, if set, is listed and answered here too.
	Stored Stored

	mu      sync.Mutex
	waiting map[string]*ticket
}

type ticket struct {
	Request
	answer chan bool
}

// Ask returns nil once the owner has approved the call.
func (d *Desk) Ask(ctx context.Context, call plugin.ToolCall, reason string, limit time.Duration) error {
	args, err := rewrite(call.Args)
	if err != nil {
		return err
	}
	t := &ticket{answer: make(chan bool, 1), Request: Request{
		ID: strings.ToLower(rand.Text()[:8]), Tool: call.Name, Args: args, Reason: reason,
		AgentID: call.Caller.AgentID, SessionKey: call.Caller.SessionKey, RunID: call.Caller.RunID, ExpiresAt: time.Now().Add(limit).UnixMilli(),
	}}
	if !d.add(t) {
		return fmt.Errorf("%d other calls are waiting for approval", maxWaiting)
	}
	d.Announce(t.Request)

	decided := t.Request
	decided.Decision, err = d.wait(ctx, t, limit)
	d.Announce(decided)
	return err
}

// wait lets whoever takes the ticket decide, so that an answer that was accepted stands.
func (d *Desk) wait(ctx context.Context, t *ticket, limit time.Duration) (decision string, err error) {
	select {
	case approved := <-t.answer:
		return decide(approved)
	case <-time.After(limit):
		decision, err = "expired", fmt.Errorf("nobody approved it within %s", limit)
	case <-ctx.Done():
		decision, err = "withdrawn", context.Cause(ctx)
	}
	if d.take(t.ID) == nil {
		return decide(<-t.answer)
	}
	return decision, err
}

func decide(approved bool) (decision string, err error) {
	if approved {
		return "approved", nil
	}
	return "denied", errors.New("the owner denied it")
}

func (d *Desk) add(t *ticket) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.waiting == nil {
		d.waiting = map[string]*ticket{}
	}
	if len(d.waiting) >= maxWaiting {
		return false
	}
	d.waiting[t.ID] = t
	return true
}

func (d *Desk) take(id string) *ticket {
	d.mu.Lock()
	defer d.mu.Unlock()
	t := d.waiting[id]
	delete(d.waiting, id)
	return t
}

// Answer decides one request, once.
func (d *Desk) Answer(id string, approve bool) (Request, error) {
	wanted := strings.ToLower(strings.TrimSpace(id))
	t := d.take(wanted)
	if t == nil {
		for _, request := range d.stored() {
			if request.ID == wanted {
				return request, d.Stored.Decide(wanted, approve)
			}
		}
		return Request{}, fmt.Errorf("no call is waiting under the id %q; it may have expired, and `chela approvals list` shows those that are", id)
	}
	t.answer <- approve
	return t.Request, nil
}

// Waiting lists the open requests, the first to expire first.
func (d *Desk) Waiting() []Request {
	requests := append([]Request{}, d.stored()...)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range d.waiting {
		requests = append(requests, t.Request)
	}
	slices.SortFunc(requests, func(a, b Request) int { return cmp.Compare(a.ExpiresAt, b.ExpiresAt) })
	return requests
}

func (d *Desk) stored() []Request {
	if d.Stored == nil {
		return nil
	}
	return d.Stored.Questions()
}
