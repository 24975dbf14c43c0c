package cron

import (
	"context"
	"fmt"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

// ServePlugin carries out a plugin's order. An order cannot name a conversation, an agent, an SOP or a URL, so none reaches the owner's.
func (s *Scheduler) ServePlugin(ctx context.Context, pluginID string, order plugin.JobOrder) (any, error) {
	maker := plugin.Caller{AgentID: s.runs.Sessions.Config().Default, Channel: "plugin", SenderID: pluginID, Plugin: pluginID}
	scope := Scope(makerKey(maker))
	switch order.Action {
	case "list":
		return s.List(store.CronFilter{Maker: string(scope)}, store.CronPage{Limit: maxGuestJobs})
	case "remove":
		return s.Remove(scope, order.Job)
	case "enable", "disable":
		return s.Update(ctx, scope, order.Job, config.Tree{"enabled": order.Action == "enable"})
	case "add", "edit":
	default:
		return nil, fmt.Errorf("the action %.40q is not add, edit, enable, disable, remove or list", order.Action)
	}
	patch, err := patchOf(order)
	if err != nil {
		return nil, err
	}
	if order.Action == "edit" {
		return s.Update(ctx, scope, order.Job, patch)
	}
	spec, err := Spec{DeleteAfterRun: order.At != ""}.patched(patch)
	if err != nil {
		return nil, err
	}
	return s.Add(ctx, spec, maker)
}

func patchOf(order plugin.JobOrder) (patch config.Tree, err error) {
	if when := (When{Cron: order.Cron, Every: order.Every, At: order.At}); when != (When{}) || order.Action == "add" {
		if patch, err = when.Patch(); err != nil {
			return nil, err
		}
	}
	set := func(value any, path ...string) {
		if value != "" && value != 0.0 {
			patch = config.With(patch, value, path...)
		}
	}
	set(order.Name, "name")
	set(order.Description, "description")
	set(order.Zone, "schedule", "tz")
	set(order.Prompt, "payload", "message")
	set(order.TimeoutSeconds, "payload", "timeoutSeconds")
	if order.To != "" {
		set(config.Tree{"mode": "announce", "channel": order.Channel, "to": order.To}, "delivery")
	}
	return patch, nil
}
