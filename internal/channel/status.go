package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/plugin"
)

const checkTimeout = 20 * time.Second

// The states of an account.
const (
	StateConnected    = "connected"
	StateConnecting   = "connecting"
	StateUnauthorized = "unauthorized"
	// StateFailed is for settings that cannot work, or a plugin that did not start.
	StateFailed = "failed"
	// StateStandby means that another gateway runs it, and StateStopped that it is turned off, or no gateway is running.
	StateStandby = "standby"
	StateStopped = "stopped"
	// StateRunning is for an adapter, which does not say whether it is connected.
	StateRunning = "running"
)

// Status is how an account is doing.
type Status struct {
	Channel string `json:"channel"`
	// AccountID is empty for an adapter, which keeps its accounts to itself.
	AccountID string `json:"accountId"`
	Plugin    string `json:"plugin"`
	State     string `json:"state"`
	Bot       string `json:"bot,omitempty"`
	Error     string `json:"error,omitempty"`
	// Unsent counts the messages in its outbox.
	Unsent int `json:"unsent"`
}

// Statuses lists the accounts. With probe, it has each service check the credentials now.
func (h *Hub) Statuses(ctx context.Context, probe bool) ([]Status, error) {
	unsent, err := h.Store.UnsentLetters()
	statuses, accounts := []Status{}, map[int]*host.Account{}
	for _, channel := range h.Host.Channels() {
		status := Status{Channel: channel.ID, Plugin: channel.Plugin, State: StateStopped}
		if !channel.Connector {
			statuses = append(statuses, h.adapterStatus(status, channel, unsent))
		}
		for _, account := range channel.Accounts {
			status.AccountID, status.Unsent = account.ID, unsent[accountKey(channel.ID, account.ID)]
			accounts[len(statuses)], statuses = account, append(statuses, status)
		}
	}
	var checks sync.WaitGroup
	for i, account := range accounts {
		checks.Go(func() { h.describe(ctx, &statuses[i], account, probe) })
	}
	checks.Wait()
	return statuses, err
}

func (h *Hub) adapterStatus(status Status, channel host.Channel, unsent map[string]int) Status {
	for account, count := range unsent {
		if strings.HasPrefix(account, accountKey(channel.ID, "")) {
			status.Unsent += count
		}
	}
	switch _, configured := h.Sessions.Config().Channels[channel.ID]; {
	case channel.Err != nil:
		status.State, status.Error = StateFailed, channel.Err.Error()
	case !configured:
		status.Error = "channels." + channel.ID + " is not set"
	case channel.Standby:
		status.State = StateStandby
	case h.Serving:
		status.State = StateRunning
	}
	return status
}

func (h *Hub) describe(ctx context.Context, status *Status, account *host.Account, probe bool) {
	if account.Err != nil {
		status.State, status.Error = StateFailed, account.Err.Error()
		return
	}
	l := h.linkOf(account)
	if l != nil {
		l.mu.Lock()
		status.State, status.Bot, status.Error = l.state, l.bot, l.problem
		l.mu.Unlock()
	} else if h.Serving {
		status.State = StateConnecting
	}
	if status.Error = cmp.Or(status.Error, h.Misnamed(account)); !probe {
		return
	}
	name, err := Check(ctx, account)
	if err == nil {
		status.Bot = name
		return
	}
	if status.Error = err.Error(); errors.Is(err, plugin.ErrUnauthorized) {
		status.State = StateUnauthorized
		l.note(err)
	}
}

// Misnamed tells of the first person in an account's lists whose id no sender can have.
func (h *Hub) Misnamed(account *host.Account) string {
	stickler, ok := account.Account.(plugin.Stickler)
	if !ok {
		return ""
	}
	for _, id := range h.Sessions.Config().Channels[account.Channel].Account(account.ID).Listed() {
		if err := stickler.CheckID(id); err != nil {
			return fmt.Sprintf("%.80q matches nobody: %v", id, err)
		}
	}
	return ""
}

// CommandPrefix is what starts a command on a channel.
func (h *Hub) CommandPrefix(id string) string {
	for _, channel := range h.Host.Channels() {
		for _, account := range channel.Accounts {
			if stickler, ok := account.Account.(plugin.Stickler); ok && channel.ID == id {
				return stickler.CommandPrefix()
			}
		}
	}
	return "/"
}

// Check asks the service whether an account's credentials are good, and returns the bot's name.
func Check(ctx context.Context, account *host.Account) (string, error) {
	if account.Err != nil {
		return "", account.Err
	}
	return isolate.Call(ctx, checkTimeout, account.Check)
}
