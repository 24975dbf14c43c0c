package remote

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/plugin"
)

const (
	stopTimeout = 4 * time.Second
	sendTimeout = time.Minute
)

// begin starts a job, and has it started again in any later process.
func (p *Plugin) begin(ctx context.Context, j protocol.Job) error {
	if err := p.call(ctx, "job.start", j, nil); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.jobs = append(p.jobs, j)
	return nil
}

func (p *Plugin) finish(ctx context.Context, j protocol.Job) error {
	p.mu.Lock()
	wasRunning := slices.Contains(p.jobs, j)
	p.jobs = slices.DeleteFunc(slices.Clone(p.jobs), func(other protocol.Job) bool { return other == j })
	proc := p.running
	p.mu.Unlock()
	if proc == nil || !wasRunning {
		return nil
	}
	return proc.call(ctx, "job.stop", j, nil)
}

// resume starts, in a new process, the jobs that ran in the one before.
func (p *Plugin) resume(ctx context.Context, proc *process) {
	p.mu.Lock()
	jobs := p.jobs
	p.mu.Unlock()
	for _, j := range jobs {
		if err := proc.call(ctx, "job.start", j, nil); err != nil {
			p.warn(j.Kind + " " + j.ID + " did not start again: " + err.Error())
		}
	}
}

func (p *Plugin) service(id string) plugin.Service {
	j := protocol.Job{Kind: protocol.ServiceJob, ID: id}
	return plugin.Service{
		ID:    id,
		Start: func(ctx context.Context) error { return p.begin(ctx, j) },
		Stop:  func(ctx context.Context) error { return p.finish(ctx, j) },
	}
}

type messageHandler = func(ctx context.Context, accountID string, message plugin.Incoming) (string, error)

// channel is a [plugin.ChannelAdapter] whose work is done by the process.
type channel struct {
	plugin *Plugin
	spec   protocol.Channel
}

func (c channel) ID() string        { return c.spec.ID }
func (c channel) Aliases() []string { return c.spec.Aliases }

func (c channel) job() protocol.Job { return protocol.Job{Kind: protocol.ChannelJob, ID: c.spec.ID} }

// OnMessage is not called, since the channel is [plugin.Detailed].
func (channel) OnMessage(func(context.Context, string, string, string, string) (string, error)) {}

func (c channel) OnIncoming(handler messageHandler) { c.plugin.inboxes.Store(c.spec.ID, handler) }

func (c channel) Start(ctx context.Context) error {
	if !c.spec.Configured {
		return nil
	}
	return c.plugin.begin(ctx, c.job())
}

func (c channel) Stop() error {
	c.plugin.inboxes.Delete(c.spec.ID)
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	return c.plugin.finish(ctx, c.job())
}

func (c channel) SendMessage(peerID, content string) error { return c.SendFrom("", peerID, content) }

func (c channel) SendFrom(accountID, peerID, content string) error {
	ctx, cancel := context.WithTimeout(context.Background(), sendTimeout)
	defer cancel()
	return c.plugin.call(ctx, "channel.send", protocol.ChannelMessage{Channel: c.spec.ID, AccountID: accountID, PeerID: peerID, Text: content}, nil)
}

// receive takes a message only for a channel that the host has started for this plugin.
func (p *Plugin) receive(ctx context.Context, message protocol.ChannelMessage) (string, error) {
	handler, started := p.inboxes.Load(message.Channel)
	if !started {
		return "", errors.New("the channel " + message.Channel + " is not this plugin's, or is not running")
	}
	return handler.(messageHandler)(ctx, message.AccountID, plugin.Incoming{
		ID: message.ID, SenderID: message.PeerID, SenderName: message.PeerName, Text: message.Text,
		Address: plugin.Address{ChatID: message.GroupID, ThreadID: message.ThreadID}, Group: message.GroupID != "", Mentioned: message.Mentioned,
	})
}
