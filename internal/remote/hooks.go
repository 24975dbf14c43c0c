package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/plugin"
)

func (p *Plugin) hook(index int, spec protocol.Hook) plugin.Hook {
	// Its own limit is for its handler, and not for starting its process.
	limit := time.Duration(spec.TimeoutMS) * time.Millisecond
	return plugin.Hook{
		Event: plugin.HookEvent(spec.Event), Name: spec.Name, Priority: spec.Priority, Timeout: max(limit, 0) + hook.DefaultTimeout,
		Run: func(ctx context.Context, event *plugin.Event) error {
			if limit > 0 {
				if err := p.call(ctx, "ping", nil, nil); err != nil {
					return err
				}
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeoutCause(ctx, limit, isolate.Timeout{After: limit})
				defer cancel()
			}
			var answer json.RawMessage
			if err := p.call(ctx, "hook.run", protocol.HookCall[plugin.Event]{Index: index, Event: event}, &answer); err != nil {
				return err
			}
			change, err := readChange(answer)
			if err != nil {
				return err
			}
			return change.apply(event)
		},
	}
}

// readChange refuses an answer whose only effect would lie in keys that it does not know, as a denial in another system's words does.
func readChange(answer json.RawMessage) (change hookChange, err error) {
	if len(answer) == 0 {
		return change, nil
	}
	unknown, err := decode(answer, &change)
	if err == nil && len(unknown) > 0 && reflect.ValueOf(change).IsZero() {
		err = errors.New(strings.Join(unknown, "; "))
	}
	if err != nil {
		return change, fmt.Errorf(`its answer must be {}, {"block": "why"} or a change: %w`, err)
	}
	return change, nil
}

// apply works on the handler's own copy of the event, of which the bus keeps only what a hook may change.
func (change hookChange) apply(event *plugin.Event) error {
	if change.Block != "" {
		return hook.Denial(change.Block)
	}
	allowLists := slices.Concat(event.Prompt.AllowLists, change.AllowLists)
	if change.Tools != nil {
		allowLists = append(allowLists, change.Tools)
	}
	*event = *cmp.Or(change.Event, event)
	if len(change.Args) > 0 {
		event.Tool.Args = change.Args
	}
	event.Tool.Ask = cmp.Or(change.Ask, event.Tool.Ask)
	event.Tool.Result = *cmp.Or(change.Result, &event.Tool.Result)
	event.Text = *cmp.Or(change.Text, &event.Text)
	event.Prompt.System = *cmp.Or(change.System, &event.Prompt.System)
	event.Prompt.Context = *cmp.Or(change.Context, &event.Prompt.Context)
	event.Prompt.Model = *cmp.Or(change.Model, &event.Prompt.Model)
	event.Message.Content = *cmp.Or(change.Content, &event.Message.Content)
	event.Assembled, event.Prompt.AllowLists = change.Messages, allowLists
	event.Handled = event.Handled || change.Handled
	return nil
}
