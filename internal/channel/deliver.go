package channel

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/queue"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
	"github.com/chela-gateway/chela/plugin/chattext"
)

const (
	sendTimeout = time.Minute
	// An adapter cannot say that an error will last, so its letters get only so many attempts.
	adapterAttempts = 5
	offlineWait     = 500 * time.Millisecond
)

// A lasting error is one that no further attempt would cure.
type lasting struct{ error }

// A part is one message of the service's.
type part func(context.Context) error

// deliver is the task that sends a letter, from the first part that the service does not have.
func (h *Hub) deliver(ctx context.Context, id string, attempt int) error {
	row, err := h.Store.Letter(id)
	if errors.Is(err, sql.ErrNoRows) || err == nil && row.Body == nil {
		return nil
	} else if err != nil {
		return err
	}
	var l letter
	if err := json.Unmarshal(row.Body, &l); err != nil {
		return h.close(row, l, err)
	}
	channel, err := h.Host.Channel(ctx, l.Channel)
	switch {
	case l.Awaited && row.Begun > row.Sent:
		err = lasting{errors.New("the gateway stopped while sending, so the message may or may not have arrived")}
	case time.Now().After(l.Expires) && (row.Sent == 0 || time.Since(l.Expires) > letterLife):
		err = lasting{errors.New("it could not be sent in time")}
	case channel.Standby, err != nil && h.Shared():
		err = plugin.ErrOffline
	case err == nil:
		err = h.sendParts(ctx, channel, &row, l)
	}
	wait, limited := errors.AsType[plugin.RateLimited](err)
	_, isLasting := errors.AsType[lasting](err)
	switch {
	case err == nil, isLasting, errors.Is(err, plugin.ErrRefused):
	case ctx.Err() != nil:
		return err
	case limited:
		return queue.Later(max(time.Duration(wait), offlineWait))
	case errors.Is(err, plugin.ErrOffline):
		// Another gateway may have the connection. The wait is uneven, so that this one is not always the first to try.
		_ = h.Store.Signal(letterWaits, "") // The next attempt signals again.
		return queue.Later(offlineWait + rand.N(offlineWait))
	case l.Awaited && row.Sent == 0, !channel.Connector && attempt >= adapterAttempts:
	default:
		h.Log.Warn("a message was not sent, and will be tried again", "channel", l.Channel, "error", err)
		return h.Redactor.Error(err)
	}
	return h.close(row, l, err)
}

func (h *Hub) sendParts(ctx context.Context, channel host.Channel, row *store.Letter, l letter) error {
	parts, through, err := h.partsOf(channel, l)
	if err != nil {
		return err
	}
	for row.Sent < len(parts) {
		if err := through.admit(ctx); err != nil {
			return err
		}
		if row.Begun = row.Sent + 1; l.Awaited {
			if err := h.Store.NoteProgress(*row); err != nil {
				return err
			}
		}
		err := isolate.Do(ctx, sendTimeout, parts[row.Sent])
		if through.note(err); err == nil {
			row.Sent++
		} else if ctx.Err() != nil {
			return err
		}
		if row.Begun = row.Sent; row.Sent < len(parts) {
			err = errors.Join(err, h.Store.NoteProgress(*row))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// partsOf gives no link for an adapter.
func (h *Hub) partsOf(channel host.Channel, l letter) (parts []part, through *link, err error) {
	if !channel.Connector {
		texts := []string{l.Text}
		if limit := h.Sessions.Config().Channels[channel.ID].Account(l.AccountID).TextChunkLimit; limit > 0 && len(l.Text) > limit {
			texts = chattext.Markdown(limit).Format(l.Text)
		}
		for _, text := range texts {
			parts = append(parts, func(ctx context.Context) error {
				return h.Host.HandToAdapter(ctx, channel.ID, l.AccountID, session.JoinAddress(l.To), text)
			})
		}
		return parts, nil, nil
	}
	account, err := channel.Account(l.AccountID)
	if err != nil {
		return nil, nil, err
	}
	if through = h.linkOf(account); through == nil {
		return nil, nil, plugin.ErrOffline
	}
	for _, text := range account.Format(l.Text) {
		parts = append(parts, func(ctx context.Context) error { return account.Send(ctx, plugin.Outgoing{Address: l.To, Text: text}) })
	}
	if carrier, ok := account.Account.(plugin.Carrier); ok {
		for _, file := range l.Files {
			parts = append(parts, func(ctx context.Context) error { return carrier.SendFile(ctx, l.To, file) })
		}
	}
	if len(parts) == 0 {
		err = lasting{errors.New("nothing in it can be shown there")}
	}
	return parts, through, err
}

// close ends a letter, sent or not, and lets the next in its line go.
func (h *Hub) close(row store.Letter, l letter, failure error) error {
	if failure != nil {
		row.Failure = h.Redactor.Text(failure.Error())
	}
	err := h.Queue.Transact(func(tx queue.Tx) error {
		next, err := tx.CloseLetter(row)
		if next != "" {
			err = h.tasks.Add(tx, next, time.Time{})
		}
		if err == nil && l.Awaited {
			err = tx.Signal(letterOver, row.ID)
		}
		return err
	})
	switch {
	case err != nil:
	case l.Awaited:
		h.wakeWatcher(row.ID)
	case failure != nil && l.Quiet:
		h.Log.Warn("a message was given up", "channel", l.Channel, "chat", l.To.ChatID, "error", row.Failure)
	case failure != nil:
		h.Notify("channels", "A reply was not delivered", fmt.Sprintf("To %s on %s: %s", l.To.ChatID, l.Channel, row.Failure))
	}
	return err
}
