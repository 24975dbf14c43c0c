// Package eventlog is the four hooks that write the gateway's comings and goings to its log.
package eventlog

import (
	"context"

	"github.com/chela-gateway/chela/plugin"
)

// Plugin is the log hooks.
type Plugin struct{}

// ID implements [plugin.Plugin].
func (Plugin) ID() string { return "chela-log" }

// Close implements [plugin.Plugin].
func (Plugin) Close() error { return nil }

// Register implements [plugin.Plugin]. The log tells that a message passed, and never what it said.
func (Plugin) Register(api plugin.API) error {
	log := api.Logger()
	moment := func(what string) plugin.HookHandler {
		return func(context.Context, *plugin.Event) error {
			log.Info(what)
			return nil
		}
	}
	message := func(what string) plugin.HookHandler {
		return func(_ context.Context, event *plugin.Event) error {
			log.Info(what, "channel", event.Caller.Channel, "session", event.Caller.SessionKey, "bytes", len(event.Text))
			return nil
		}
	}
	api.RegisterHook(plugin.GatewayStart, "log-start", 0, moment("gateway started"))
	api.RegisterHook(plugin.GatewayStop, "log-stop", 0, moment("gateway stopped"))
	api.RegisterHook(plugin.MessageReceived, "log-received", 0, message("message received"))
	api.RegisterHook(plugin.MessageSent, "log-sent", 0, message("message sent"))
	return nil
}
