package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/internal/egress"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/plugin"
)

// A Target is where a run's result goes: to a URL, or to a chat, a conversation or both.
type Target struct {
	URL string `json:"url,omitempty"`

	Channel   string `json:"channel,omitempty"`
	AccountID string `json:"accountId,omitempty"`
	To        string `json:"to,omitempty"`

	SessionKey string `json:"sessionKey,omitempty"`
}

func (t Target) String() string {
	switch {
	case t.URL != "":
		address, _ := url.Parse(t.URL) // The rest of a webhook's URL is often its secret.
		return "the webhook at " + address.Host
	case t.Channel != "":
		return t.To + " on " + t.Channel
	case t.SessionKey != "":
		return "the conversation " + t.SessionKey
	}
	return "nowhere"
}

// delivery never repeats a chat message that may have gone out. A webhook and a conversation can tell a repeat by its run's id.
func (r *Run) delivery() move {
	return move{deliveryMove, sop.Action{Retries: 3, RetryDelay: r.RetryDelay, Timeout: "1m", Repeatable: r.Target.Channel == ""}, r.Delivery}
}

// message is what a person is sent, if anything.
func (r *Run) message() string {
	if r.Status == Failed || r.Status == Interrupted {
		return r.Title + " failed: " + r.Error
	}
	if output := strings.TrimSpace(r.Output()); r.Status == OK && output != Silence {
		return output
	}
	return ""
}

// Configure sets the secret with which deliveries to webhooks are signed.
func (r *Runner) Configure(secret string) { r.secret.Store(&secret) }

// CheckTarget refuses a URL that cannot work, and warns of a channel that is not there now.
func (r *Runner) CheckTarget(ctx context.Context, target Target) (warning string, err error) {
	if target.URL != "" {
		if _, err := egress.NewWebhook(target.URL, "", false); err != nil {
			return "", Refusal{err}
		}
	}
	if target.Channel != "" && !r.Host.HasChannel(ctx, target.Channel) {
		warning = fmt.Sprintf("there is no channel %.80q now, so nothing can be delivered until it is set up", target.Channel)
	}
	return warning, nil
}

func (r *Runner) deliver(ctx context.Context, run *Run, caller plugin.Caller) error {
	target := run.Target
	if target.URL != "" {
		return r.post(ctx, run)
	}
	sending := plugin.Event{Name: plugin.MessageSending, Caller: caller, Text: run.message()}
	// A turn's reply has been past these hooks already.
	if run.Status != OK || run.Procedure.Steps[run.lastToAnswer()].Prompt == "" {
		if _ = r.Host.Emit(ctx, &sending); sending.Text == "" {
			return final{errors.New("a hook held the message back")}
		}
	}
	message := r.Redactor.Text(sending.Text)
	if target.Channel != "" {
		if err := r.Host.SendFrom(ctx, target.Channel, target.AccountID, target.To, message); err != nil {
			return err
		}
	}
	if target.SessionKey == "" {
		return nil
	}
	id, note, reply := run.ID+":delivery", "["+run.Title+" ran.]", message
	if run.Caller.Channel == host.WebhookChannel { // An outsider's words must not pass for the agent's own.
		note, reply = note+"\n"+sop.AsData(reply)+"\n"+sop.DataNotice, "Noted."
	}
	err := r.Sessions.Post(target.SessionKey, id, note, reply)
	if err == nil {
		r.Show(target.SessionKey, id, message)
	} else if target.Channel != "" {
		r.Log.Warn("a result reached its chat, but the agent will not remember it there", "run", run.ID, "error", err)
		return nil
	}
	return err
}

// post reaches a private address only if the owner wrote it as one, and never a metadata service or a control port.
func (r *Runner) post(ctx context.Context, run *Run) error {
	address, err := url.Parse(run.Target.URL)
	if err != nil {
		return final{err}
	}
	plainlyLocal := egress.IsLocal(address.Hostname()) && !egress.NeedsNaming(net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "80")))
	webhook, err := egress.NewWebhook(run.Target.URL, *r.secret.Load(), run.Caller.Owner && plainlyLocal)
	if err != nil {
		return final{err}
	}
	entry := run.Entry()
	entry.DeliveryStatus, entry.DeliveryError = "", ""
	if err = webhook.Post(ctx, entry); errors.Is(err, egress.ErrDenied) {
		return final{fmt.Errorf("%s is not a public address, nor a private one that the owner gave as such", address.Host)}
	}
	return err
}
