package channel

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/queue"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

const (
	letterLife = 24 * time.Hour
	// waitLimit is how long a letter that someone waits for may take to begin.
	waitLimit  = 45 * time.Second
	maxAddress = 300
)

// The signals between gateways.
const (
	letterWaits = "letter-waits"
	letterOver  = "letter-over"
)

// A letter is a message to a chat, which may take several of the service's.
type letter struct {
	Channel   string         `json:"channel"`
	AccountID string         `json:"accountId,omitempty"`
	To        plugin.Address `json:"to"`
	// Text is Markdown.
	Text    string        `json:"text,omitempty"`
	Files   []plugin.File `json:"files,omitempty"`
	Expires time.Time     `json:"expires"`
	// Awaited is set if its sender hears how it ended, and so decides whether to try again.
	Awaited bool `json:"awaited,omitempty"`
	// Quiet keeps its failure from the owner.
	Quiet bool `json:"quiet,omitempty"`
}

func (l letter) isEmpty() bool { return strings.TrimSpace(l.Text) == "" && len(l.Files) == 0 }

func accountKey(channel, accountID string) string { return channel + "/" + accountID }

// add makes a task only for the first letter of a line. Each, as it ends, makes one for the next.
func (h *Hub) add(tx queue.Tx, l letter) (id string, err error) {
	if l.Text = h.Redactor.Text(l.Text); l.Expires.IsZero() {
		l.Expires = time.Now().Add(letterLife)
	}
	row := store.Letter{ID: rand.Text(), Account: accountKey(l.Channel, l.AccountID), Chat: l.To.ChatID}
	if row.Body, err = json.Marshal(l); err != nil {
		return "", err
	}
	first, err := tx.AddLetter(row)
	if first {
		err = h.tasks.Add(tx, row.ID, time.Time{})
	}
	return row.ID, err
}

func (h *Hub) post(l letter) (id string, err error) {
	err = h.Queue.Transact(func(tx queue.Tx) (err error) {
		id, err = h.add(tx, l)
		return err
	})
	h.prune()
	return id, err
}

// Send returns once the service has the message.
func (h *Hub) Send(ctx context.Context, channel, accountID, to, text string) error {
	return h.send(ctx, letter{Channel: channel, AccountID: accountID, To: session.SplitAddress(to), Text: text})
}

func (h *Hub) send(ctx context.Context, l letter) error {
	if !h.Serving {
		return errors.New("channels run only in the gateway; start one with `chela gateway`")
	}
	if l.isEmpty() || l.To.ChatID == "" || len(session.JoinAddress(l.To)) > maxAddress {
		return fmt.Errorf("a message needs some text, and a chat whose id has at most %d bytes", maxAddress)
	}
	if err := h.address(ctx, &l); err != nil {
		return err
	}
	l.Awaited, l.Expires = true, time.Now().Add(waitLimit)
	if deadline, ok := ctx.Deadline(); ok && deadline.Before(l.Expires) {
		l.Expires = deadline
	}
	id, err := h.post(l)
	if err != nil {
		return err
	}
	return h.await(ctx, id, l.Expires)
}

// address names the channel and account as a reply would, so that all letters to a chat are in one line.
func (h *Hub) address(ctx context.Context, l *letter) error {
	channel, err := h.Host.Channel(ctx, l.Channel)
	if err != nil {
		return err
	}
	if l.Channel = channel.ID; !channel.Connector {
		return nil
	}
	account, err := channel.Account(l.AccountID)
	if err == nil {
		l.AccountID = account.ID
	}
	return err
}

func (h *Hub) await(ctx context.Context, id string, expires time.Time) error {
	changed := queue.NewAlarm()
	h.watchers.Store(id, changed)
	defer h.watchers.Delete(id)
	late := time.After(time.Until(expires))
	for isLate := false; ; {
		row, err := h.Store.Letter(id)
		switch {
		case err != nil:
			return err
		case row.Body == nil && row.Failure != "":
			return errors.New(row.Failure)
		case row.Body == nil:
			return nil
		case isLate && row.Begun == 0:
			return errors.New("the message was not sent in time; `chela channels status` may say why")
		}
		select {
		case <-changed:
		case <-late:
			isLate = true
		case <-ctx.Done():
			return fmt.Errorf("the service has not confirmed the message, which may still arrive: %w", context.Cause(ctx))
		}
	}
}

// wakeWatcher takes "" for all of them.
func (h *Hub) wakeWatcher(id string) {
	h.watchers.Range(func(watched, alarm any) bool {
		if id == "" || watched == id {
			alarm.(queue.Alarm).Wake()
		}
		return true
	})
}

// Tell posts a message that nobody waits for, and whose failure the owner is not told of. It expires at a time, unless that is zero.
func (h *Hub) Tell(channel, to, text string, expires time.Time) {
	if !h.Serving || !h.begin() {
		return
	}
	go func() {
		defer h.working.Done()
		l := letter{Channel: channel, To: session.SplitAddress(to), Text: text, Expires: expires, Quiet: true}
		err := h.address(h.lifetime, &l)
		if err == nil {
			_, err = h.post(l)
		}
		if err != nil {
			h.Log.Warn("a notification did not reach the owner's chat", "channel", channel, "error", err)
		}
	}()
}

// OwnersChats lists the direct chats that have the owner's rights, each as a channel and a chat's id.
func (h *Hub) OwnersChats() (chats [][2]string) {
	cfg := h.Sessions.Config()
	if cfg == nil || len(cfg.Channels) == 0 {
		return nil
	}
	for _, channel := range h.Host.Channels() {
		settings := cfg.Channels[channel.ID]
		if account, err := channel.Account(""); err == nil {
			settings = settings.Account(account.ID)
		}
		for _, id := range settings.Owners() {
			if channel.Trusted && id != "" {
				chats = append(chats, [2]string{channel.ID, id})
			}
		}
	}
	return chats
}

// requeue makes the tasks again after a restore, since a backup holds none.
func (h *Hub) requeue() error {
	ids, err := h.Store.FirstLetters()
	if err != nil || len(ids) == 0 {
		return err
	}
	if empty, err := h.tasks.Empty(); !empty || err != nil {
		return err
	}
	return h.Queue.Transact(func(tx queue.Tx) (err error) {
		for _, id := range ids {
			err = errors.Join(err, h.tasks.Add(tx, id, time.Time{}))
		}
		return err
	})
}
