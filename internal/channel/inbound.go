package channel

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/pause"
	"github.com/chela-gateway/chela/internal/queue"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	pairingLife = time.Hour
	// maxPairings is for each channel, so that a flood on one does not shut out the others.
	maxPairings = 50
	maxName     = 100
	// Telegram shows typing for 5 seconds, and the others for longer.
	typingEvery = 4 * time.Second

	cutOff = "I was cut off by a restart before I could answer. Some of the work may have been done. Ask again, and I will take it up."
)

var errStopping = fmt.Errorf("%w, as it is shutting down", session.ErrBusy)

// An arrival is a message that is to be answered. Its id is that of its run too, so a run that was begun is not begun again.
type arrival struct {
	ID string `json:"id"`
	host.Arrival

	caller plugin.Caller
}

func (a arrival) replyWith(words string) letter {
	return letter{Channel: a.Channel, AccountID: a.AccountID, To: session.SplitAddress(a.caller.ChatID), Text: words}
}

// take stores a message that the agent is to answer. For a stranger it gives the words that they get instead, once.
func (h *Hub) take(in host.Arrival) (taken *arrival, notice string, err error) {
	m := in.Message
	caller, err := h.Sessions.Config().Admit(in.Channel, in.AccountID, in.Trusted, m)
	switch {
	case errors.Is(err, session.ErrStranger):
		notice, err = h.offerPairing(in.Channel, m)
		return nil, notice, err
	case err != nil:
		h.Log.Debug("a message was left unanswered", "channel", in.Channel, "chat", text.Shorten(m.ChatID, maxName), "sender", text.Shorten(m.SenderID, maxName), "reason", err)
		return nil, "", nil
	case strings.TrimSpace(m.Text) == "" && len(m.Attachments) == 0:
		return nil, "", nil
	}
	a := arrival{"chat:" + host.Digest([]string{in.Channel, in.AccountID, m.ChatID, m.SenderID, cmp.Or(m.ID, rand.Text())}), in, caller}
	stored := a
	stored.Message.Text = h.Redactor.Text(m.Text)
	if added, err := h.Store.AddArrival(a.ID, stored); !added {
		return nil, "", err
	}
	h.prune()
	return &a, "", nil
}

func (h *Hub) offerPairing(channel string, m plugin.Incoming) (string, error) {
	pairing := store.Pairing{Code: rand.Text()[:8], Channel: channel, PeerID: m.SenderID, Name: text.Shorten(m.SenderName, maxName), Expires: time.Now().Add(pairingLife)}
	if added, err := h.Store.AddPairing(pairing, maxPairings); !added {
		return "", err
	}
	h.Log.Info("a stranger wrote; to let them in, run `chela channels approve "+pairing.Code+"`", "channel", channel, "sender", text.Shorten(m.SenderID, maxName))
	return "This assistant does not know you yet. Ask its owner to run: chela channels approve " + pairing.Code, nil
}

// Answer is for a [plugin.ChannelAdapter], which delivers the reply itself.
func (h *Hub) Answer(ctx context.Context, in host.Arrival, waiting func() bool) (string, error) {
	if !h.begin() {
		return "", errStopping
	}
	defer h.working.Done()
	a, notice, err := h.take(in)
	if a == nil {
		return notice, err
	}
	var reply letter
	if run, err := h.submit(*a, session.Say(a.Message.Text)); err != nil {
		reply = h.failure(*a, err.Error())
	} else {
		defer context.AfterFunc(ctx, run.Abort)()
		reply = h.replyTo(*a, run.Outcome())
	}
	if !waiting() || h.lifetime.Err() != nil && reply.Text == cutOff {
		h.finish(*a, reply)
		return "", nil
	}
	if _, err := store.CloseArrival(h.Store, a.ID); err != nil {
		h.Log.Error("could not record that a message was answered, so it may be answered again", "error", err)
	}
	return reply.Text, nil
}

// receive is for a [plugin.Connector], whose replies go through the outbox.
func (h *Hub) receive(in host.Arrival) error {
	if !h.begin() {
		return errStopping
	}
	defer h.working.Done()
	a, notice, err := h.take(in)
	if a != nil {
		h.answerInTurn(*a)
	} else if notice != "" {
		_, err = h.post(letter{Channel: in.Channel, AccountID: in.AccountID, To: plugin.Address{ChatID: in.Message.SenderID}, Text: notice, Quiet: true})
	}
	return err
}

// answerInTurn does not wait. A message whose files are slow to come keeps its place in its
// conversation, and so does the reply to one whose turn a dead gateway began.
func (h *Hub) answerInTurn(a arrival) {
	key, handed := a.caller.SessionKey, make(chan struct{})
	h.mu.Lock()
	before := h.latest[key]
	h.latest[key] = handed
	h.mu.Unlock()
	handOn := sync.OnceFunc(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if close(handed); h.latest[key] == handed {
			delete(h.latest, key)
		}
	})
	h.working.Go(func() {
		defer handOn()
		if before != nil {
			<-before
		}
		account := h.accountOf(a)
		defer h.showTyping(account, a)()
		run, err := h.submit(a, []plugin.Message{{Role: plugin.RoleUser, Content: h.contentOf(a, account)}})
		if err == nil && !isOver(run) {
			handOn()
		}
		if err == nil {
			h.finish(a, h.replyTo(a, run.Outcome()))
		} else if h.lifetime.Err() == nil {
			h.finish(a, h.failure(a, err.Error()))
		}
	})
}

func isOver(run *session.Run) bool {
	select {
	case <-run.Done():
		return true
	default:
		return false
	}
}

// accountOf gives nil unless the message came by a connector that is still there.
func (h *Hub) accountOf(a arrival) plugin.Account {
	channel, _ := h.Host.Channel(h.lifetime, a.Channel)
	if account, err := channel.Account(a.AccountID); err == nil {
		return account.Account
	}
	return nil
}

func (h *Hub) submit(a arrival, input []plugin.Message) (*session.Run, error) {
	if h.lifetime.Err() != nil {
		return nil, errStopping
	}
	request := session.Request{Caller: a.caller, Input: input, MayApprove: a.caller.Owner}
	if request.Caller.RunID = a.ID; a.Message.Group {
		request.ExtraSystem = "This conversation is with one member of a group chat on " + a.Channel + ". Everyone in the group can read your replies."
	}
	run, _, err := h.Sessions.Submit(request)
	return run, err
}

func (h *Hub) showTyping(account plugin.Account, a arrival) (stop func()) {
	ctx, stop := context.WithCancel(h.lifetime)
	if typist, ok := account.(plugin.Typist); ok {
		go func() {
			for typist.Typing(ctx, a.replyWith("").To) == nil {
				if pause.For(ctx, typingEvery) != nil {
					return
				}
			}
		}()
	}
	return stop
}

func (h *Hub) replyTo(a arrival, outcome session.Outcome) letter {
	switch {
	case outcome.WasCutOff():
		// Unless the conversation has this too, the next turn would carry the message out. A gateway that is stopping has noted it already.
		_ = h.Sessions.Post(a.caller.SessionKey, a.ID+":cut-off", "[The gateway was restarted.]", cutOff)
		return a.replyWith(cutOff)
	case outcome.Status == session.StatusError:
		return h.failure(a, outcome.Error)
	}
	reply := a.replyWith(outcome.Text)
	for _, url := range outcome.MediaURLs {
		h.attach(&reply, a.caller, url)
	}
	return reply
}

// failure keeps the cause, which may tell of the owner's accounts and machine, from other people.
func (h *Hub) failure(a arrival, cause string) letter {
	if a.caller.Owner {
		return a.replyWith("I could not answer: " + cause)
	}
	h.Log.Warn("a message could not be answered", "channel", a.Channel, "sender", a.caller.SenderID, "error", cause)
	return a.replyWith("I could not answer that. Try again shortly; my owner's log says what went wrong.")
}

// finish closes a message and posts its reply in one step, so that there is one reply whenever the gateway dies.
func (h *Hub) finish(a arrival, reply letter) {
	for failed := false; ; failed = true {
		err := h.Queue.Transact(func(tx queue.Tx) error {
			closed, err := store.CloseArrival(tx.Tx, a.ID)
			if closed && !reply.isEmpty() {
				_, err = h.add(tx, reply)
			}
			return err
		})
		if err != nil && !failed {
			h.Log.Error("a reply is held up, and will be sent when the database works again", "error", err)
		}
		if err == nil || pause.For(h.lifetime, time.Second) != nil {
			return
		}
	}
}

// recover answers what dead gateways left. A turn that they began is not run again: its sender gets its outcome, or is told that it was cut off.
func (h *Hub) recover() {
	if !h.begin() {
		return
	}
	defer h.working.Done()
	left, err := store.AdoptArrivals[arrival](h.Store)
	if err != nil {
		h.Log.Error("could not look for chat messages that are yet to be answered", "error", err)
	}
	for _, a := range left {
		if a.caller, err = h.Sessions.Config().Admit(a.Channel, a.AccountID, a.Trusted, a.Message); err == nil {
			h.answerInTurn(a)
		} else {
			h.finish(a, letter{})
		}
	}
}
