package remote

import (
	"context"
	"slices"
	"time"

	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/plugin"
)

// provider is a [plugin.Provider] whose work is done by the process.
type provider struct {
	plugin *Plugin
	id     string
}

type textWriter func(string)

func (w textWriter) Write(data []byte) (int, error) {
	w(string(data))
	return len(data), nil
}

func (p provider) ID() string { return p.id }

func (p provider) Stream(ctx context.Context, request plugin.ModelRequest, onText func(string)) (plugin.ModelReply, error) {
	var answer protocol.ModelAnswer[plugin.ModelReply]
	err := p.plugin.use(ctx, func(proc *process) error {
		stream := proc.streams.LendWriter(textWriter(onText))
		defer proc.streams.Close(stream)
		return proc.call(ctx, "provider.stream", protocol.ModelCall[plugin.ModelRequest]{Provider: p.id, Request: request, Stream: stream}, &answer)
	})
	if err == nil && answer.Failure != "" {
		err = &plugin.ModelError{
			Failure: plugin.Failure(max(slices.Index(protocol.Failures, answer.Failure), 0)),
			Message: answer.Message, RetryAfter: time.Duration(answer.RetryAfterMS) * time.Millisecond,
		}
	}
	answer.Reply.Message.Role = plugin.RoleAssistant // It cannot put words in another's mouth.
	return answer.Reply, err
}
