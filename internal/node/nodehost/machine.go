package nodehost

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/node/chromium"
)

type (
	object  = map[string]any
	command func(ctx context.Context, params json.RawMessage) (any, error)
)

// A machine is the commands that can work here. Each is offered, and checks the allow list when it is called.
type machine struct {
	allowed  *AllowList
	log      *slog.Logger
	browser  *chromium.Browser
	commands map[string]command
	// permitted is false for a command that the allow list refuses, whatever its params.
	permitted map[string]bool
}

func newMachine(allowed *AllowList, options Options, state *state) *machine {
	m := &machine{allowed: allowed, log: options.Log}
	m.commands = map[string]command{
		"system.run": typed(m.run), "system.which": typed(which), "system.notify": typed(m.notify),
		"file.fetch": typed(m.fetch), "file.write": typed(m.write), "dir.list": typed(m.list),
	}
	reads := len(allowed.read) > 0
	m.permitted = map[string]bool{"system.run": allowed.runsAny || len(allowed.runs) > 0, "file.fetch": reads, "dir.list": reads, "file.write": len(allowed.write) > 0}
	m.addTermux()
	if argv := chromium.Find(options.Browser); argv != nil {
		m.browser = chromium.New(argv, state.path("browser"))
		for name, action := range map[string]command{
			"open": typed(m.browser.Open), "read": typed(m.browser.Read), "click": typed(m.browser.Click), "type": typed(m.browser.Type), "screenshot": typed(m.browser.Screenshot),
		} {
			m.addGuarded("browser."+name, allowBrowser, action)
		}
	}
	return m
}

func (m *machine) close() {
	if m.browser != nil {
		m.browser.Close()
	}
}

func (m *machine) caps() (caps []string) {
	for name := range m.commands {
		family, _, _ := strings.Cut(name, ".")
		caps = append(caps, family)
	}
	return caps
}

func (m *machine) addGuarded(name, entry string, run command) {
	m.permitted[name] = m.allowed.word(entry) == nil
	m.commands[name] = func(ctx context.Context, params json.RawMessage) (any, error) {
		if err := m.allowed.word(entry); err != nil {
			return nil, err
		}
		return run(ctx, params)
	}
}

// typed takes only the keys that Params has, spelled as they are there. A hook or
// a person who approved "command" has then seen all that counts: "Command" cannot stand in for it.
func typed[Params, Result any](run func(context.Context, Params) (Result, error)) command {
	var keys []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Params]()) {
		if !field.Anonymous {
			keys = append(keys, field.Tag.Get("json"))
		}
	}
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		var given map[string]json.RawMessage
		var params Params
		for _, into := range []any{&given, &params} {
			if err := json.Unmarshal(raw, into); err != nil {
				return nil, node.Fail(node.Invalid, "invalid params: %s", api.DescribeJSONError(err))
			}
		}
		for _, key := range slices.Sorted(maps.Keys(given)) {
			if !slices.Contains(keys, key) {
				return nil, node.Fail(node.Invalid, "this command takes no %.100q; its params are %v", key, keys)
			}
		}
		return run(ctx, params)
	}
}
