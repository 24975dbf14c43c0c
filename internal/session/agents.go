package session

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	mainAgent            = "main"
	defaultTurnTimeout   = 30 * time.Minute
	defaultMaxConcurrent = 64
	maxKeyBytes          = 256
)

var validAgentID = text.Pattern(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// Settings is the config's "agents" section.
type Settings struct {
	Defaults struct {
		Model          llm.Choice       `json:"model"`
		Workspace      string           `json:"workspace"`
		TimeoutSeconds float64          `json:"timeoutSeconds"`
		MaxConcurrent  int              `json:"maxConcurrent"`
		Subagents      SubagentSettings `json:"subagents"`
	} `json:"defaults"`
	Entries map[string]AgentSettings `json:"entries"`
	// List is the older spelling of Entries.
	List []struct {
		ID string `json:"id"`
		AgentSettings
	} `json:"list"`
}

// AgentSettings is agents.entries.<id>.
type AgentSettings struct {
	Name      string       `json:"name"`
	Default   bool         `json:"default"`
	Model     llm.Choice   `json:"model"`
	Workspace string       `json:"workspace"`
	Tools     policy.Rules `json:"tools"`
}

// An Agent is its settings with the defaults applied.
type Agent struct {
	ID, Name, Workspace string
	Model               llm.Choice
	Tools               policy.Level
}

// Roster is the agents, and the limits on their turns.
type Roster struct {
	Agents        map[string]Agent
	Default       string
	Timeout       time.Duration
	MaxConcurrent int
	Subagents     SubagentSettings
}

// Roster checks the settings and applies their defaults. Relative paths start at the state folder.
func (s Settings) Roster(state home.Dir) (*Roster, error) {
	if s.Defaults.TimeoutSeconds < 0 || s.Defaults.MaxConcurrent < 0 || s.Defaults.Subagents.MaxDepth < 0 {
		return nil, errors.New("agents.defaults.timeoutSeconds, maxConcurrent and subagents.maxDepth must not be negative")
	}
	entries := map[string]AgentSettings{}
	for id, entry := range s.Entries {
		entries[normalID(id)] = entry
	}
	for _, listed := range s.List {
		entries[normalID(listed.ID)] = listed.AgentSettings
	}
	ids := slices.Sorted(maps.Keys(entries))
	roster := &Roster{
		Agents:        map[string]Agent{},
		Default:       mainAgent,
		Timeout:       cmp.Or(time.Duration(s.Defaults.TimeoutSeconds*float64(time.Second)), defaultTurnTimeout),
		MaxConcurrent: cmp.Or(s.Defaults.MaxConcurrent, defaultMaxConcurrent),
		Subagents:     s.Defaults.Subagents,
	}
	if i := slices.IndexFunc(ids, func(id string) bool { return entries[id].Default }); i >= 0 {
		roster.Default = ids[i]
	}
	for _, id := range append(ids, roster.Default) {
		agent, err := s.agent(id, entries[id], id == roster.Default, state)
		if err != nil {
			return nil, err
		}
		roster.Agents[id] = agent
	}
	return roster, nil
}

func (s Settings) agent(id string, entry AgentSettings, isDefault bool, state home.Dir) (Agent, error) {
	key := "agents.entries." + id
	if !validAgentID().MatchString(id) {
		return Agent{}, fmt.Errorf("%s: an agent's id is at most 64 letters, digits, dashes or underscores", key)
	}
	agent := Agent{ID: id, Name: cmp.Or(entry.Name, id), Model: entry.Model, Tools: policy.Level{Key: key + ".tools", Rules: entry.Tools}}
	if agent.Model.Primary == "" {
		agent.Model.Primary = s.Defaults.Model.Primary
		if agent.Model.Fallbacks == nil {
			agent.Model.Fallbacks = s.Defaults.Model.Fallbacks
		}
	}
	workspace := "workspace-" + id
	if isDefault {
		workspace = cmp.Or(s.Defaults.Workspace, "workspace")
	}
	var err error
	agent.Workspace, err = home.Resolve(string(state), strings.TrimSpace(cmp.Or(entry.Workspace, workspace)))
	return agent, cmp.Or(err, agent.Tools.Validate())
}

func normalID(id string) string { return strings.ToLower(strings.TrimSpace(id)) }

// IDs lists the agents.
func (r *Roster) IDs() []string { return slices.Sorted(maps.Keys(r.Agents)) }

// A RequestError is a message that cannot be taken as it is.
type RequestError struct{ error }

func badRequest(format string, args ...any) error { return RequestError{fmt.Errorf(format, args...)} }

// Locate works out the agent and the conversation that a client means. Either
// may be empty. A full key is "agent:<agent>:<name>".
func (r *Roster) Locate(agentID, key string) (plugin.Caller, error) {
	agentID, name := normalID(agentID), cmp.Or(strings.TrimSpace(key), "main")
	if len(name) > maxKeyBytes {
		return plugin.Caller{}, badRequest("a session key is at most %d bytes", maxKeyBytes)
	}
	if parts := strings.SplitN(name, ":", 3); len(parts) == 3 && parts[0] == "agent" {
		if agentID != "" && agentID != normalID(parts[1]) {
			return plugin.Caller{}, badRequest("the session %q does not belong to agent %q", key, agentID)
		}
		agentID, name = normalID(parts[1]), parts[2]
	}
	agent, ok := r.Agents[cmp.Or(agentID, r.Default)]
	if !ok {
		return plugin.Caller{}, badRequest("there is no agent %q%s; the agents are: %s",
			text.Shorten(agentID, 100), text.Suggest(agentID, r.IDs()), strings.Join(r.IDs(), ", "))
	}
	return plugin.Caller{AgentID: agent.ID, Workspace: agent.Workspace, SessionKey: "agent:" + agent.ID + ":" + name, ChatID: name}, nil
}
