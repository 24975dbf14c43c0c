// Package memory lets an agent keep notes from one conversation to the next. It holds the memory slot unless another plugin does.
package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	notesScope = "agent_notes"

	maxNoteBytes  = 8 << 10
	maxQueryBytes = 1 << 10
	// maxGuestNotes bounds what anyone but the owner can store.
	maxGuestNotes = 2000
	maxResults    = 10
)

var validScope = text.Pattern(`^[\pL\pN_.:-]+$`)

// Plugin is the memory tools, and Memory.md in the owner's prompt.
type Plugin struct {
	Store *store.Store
	// Mask takes secrets out of a text.
	Mask func(string) string

	// listings has a [listing] for each workspace.
	listings sync.Map
}

// ID implements [plugin.Plugin].
func (*Plugin) ID() string { return "chela-memory" }

// Kind names the slot that it holds by default.
func (*Plugin) Kind() string { return "memory" }

// Close implements [plugin.Plugin].
func (*Plugin) Close() error { return nil }

// Register implements [plugin.Plugin].
func (p *Plugin) Register(api plugin.API) error {
	for _, tool := range []plugin.Tool{
		plugin.NewTool("memory_save", "Keep a fact for later conversations.", p.save),
		plugin.NewTool("memory_search", "Find saved facts by keywords.", p.search),
		plugin.NewTool("memory_forget", "Delete a saved fact.", p.forget),
	} {
		tool.Group = "memory"
		api.RegisterTool(tool)
	}
	api.RegisterContext(plugin.ContextProvider{Name: "Memory.md", Provide: p.prompt})
	return nil
}

// isOwner is false in a plugin's turn, whose answer goes to the plugin.
func isOwner(caller plugin.Caller) bool { return caller.Owner && caller.Plugin == "" }

// audienceOf says whose memories a caller has: the owner's with this agent, or else those of one sender in one conversation.
func audienceOf(caller plugin.Caller) string {
	parts := []string{caller.AgentID}
	if !isOwner(caller) {
		parts = append(parts, caller.SessionKey, caller.Channel, caller.ChatID, caller.SenderID, caller.Plugin)
	}
	audience, _ := json.Marshal(parts)
	return string(audience)
}

func shelfOf(caller plugin.Caller, scope string) (store.Shelf, error) {
	if scope = strings.ToLower(strings.TrimSpace(scope)); scope != "" && (len([]rune(scope)) > 64 || !validScope().MatchString(scope)) {
		return store.Shelf{}, errors.New("a scope is up to 64 letters, digits or _ . : -, as in agent_notes or db_cache")
	}
	return store.Shelf{Audience: audienceOf(caller), Scope: scope}, nil
}

func answer(format string, args ...any) plugin.Result {
	return plugin.Result{Content: plugin.Text(fmt.Sprintf(format, args...))}
}

type saveArgs struct {
	Text  string `json:"text"`
	Scope string `json:"scope,omitempty" jsonschema:"agent_notes by default"`
}

func (p *Plugin) save(_ context.Context, caller plugin.Caller, args saveArgs) (plugin.Result, error) {
	shelf, err := shelfOf(caller, args.Scope)
	if err != nil {
		return plugin.Result{}, err
	}
	shelf.Scope = cmp.Or(shelf.Scope, notesScope)
	body := p.Mask(strings.TrimSpace(strings.ReplaceAll(args.Text, "\x00", ""))) // Postgres stores no NUL.
	if body == "" || len(body) > maxNoteBytes {
		return plugin.Result{}, fmt.Errorf("a memory has from 1 byte to %d KiB; save a longer text in parts", maxNoteBytes>>10)
	}
	if !isOwner(caller) {
		if count, err := p.Store.CountMemories(shelf.Audience); err != nil || count >= maxGuestNotes {
			return plugin.Result{}, cmp.Or(err, fmt.Errorf("this conversation has its %d memories; forget some first", maxGuestNotes))
		}
	}
	id, err := p.Store.Remember(store.Memory{Shelf: shelf, Body: body})
	if err != nil {
		return plugin.Result{}, err
	}
	return answer("Saved in %s with the id %d.", shelf.Scope, id), nil
}

type searchArgs struct {
	Query string `json:"query"`
	Scope string `json:"scope,omitempty"`
}

func (p *Plugin) search(_ context.Context, caller plugin.Caller, args searchArgs) (plugin.Result, error) {
	shelf, err := shelfOf(caller, args.Scope)
	if err != nil {
		return plugin.Result{}, err
	}
	var found []store.Memory
	query := text.Head(args.Query, maxQueryBytes)
	terms := store.QueryTerms(query)
	if len(terms) == 0 {
		shelf.Scope = cmp.Or(shelf.Scope, notesScope)
		found, err = p.Store.Memories(shelf, maxResults)
	} else {
		found, err = p.Store.Recall(shelf, query, maxResults)
	}
	if err != nil {
		return plugin.Result{}, err
	}
	var entries []string
	for _, memory := range found {
		entries = append(entries, fmt.Sprintf("[id %d, %s, %s] %s", memory.ID, memory.Scope, memory.SavedAt.Format(time.DateOnly), memory.Body))
	}
	if shelf.Scope == "" {
		entries = append(entries, p.searchFile(caller, terms)...)
	}
	return answer("%s", cmp.Or(strings.Join(entries, "\n\n"), "Nothing saved matches.")), nil
}

type forgetArgs struct {
	ID int64 `json:"id"`
}

func (p *Plugin) forget(_ context.Context, caller plugin.Caller, args forgetArgs) (plugin.Result, error) {
	if found, err := p.Store.Forget(audienceOf(caller), args.ID); !found {
		return plugin.Result{}, cmp.Or(err, fmt.Errorf("there is no memory with the id %d; memory_search gives the ids", args.ID))
	}
	return answer("Forgotten."), nil
}
