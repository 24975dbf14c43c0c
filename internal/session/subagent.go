package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/chela-gateway/chela/internal/agent"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

const (
	defaultSubagentDepth = 2
	// maxSubagentRuns bounds those of one turn, at all depths together.
	maxSubagentRuns = 50

	subagentBrief = "Another agent has given you a task, and sees only your last message. Put all that it needs there."
)

// SubagentSettings is agents.defaults.subagents.
type SubagentSettings struct {
	// MaxDepth is 1 if subagents may not start others.
	MaxDepth int `json:"maxDepth"`
	// Models gives a "<provider>/<model>" for each name, such as "sonnet", that subagents ask for.
	Models map[string]string `json:"models"`
}

// A lineage is what a turn hands down, through its tool calls, to the subagents that it starts.
type lineage struct {
	model string
	depth int
	runs  *atomic.Int32
}

type lineageKey struct{}

func lineageOf(ctx context.Context) lineage {
	l, _ := ctx.Value(lineageKey{}).(lineage)
	if l.runs == nil {
		l.runs = new(atomic.Int32)
	}
	return l
}

// handDown notes the model that a turn ended up with.
func handDown(ctx context.Context, model string) context.Context {
	l := lineageOf(ctx)
	l.model = model
	return context.WithValue(ctx, lineageKey{}, l)
}

// RunSubagent has a subagent do a task, and returns its last message. It runs within the caller's tool
// call, so it has that caller's identity and limits, takes no place among the turns, and stops with it.
func (m *Manager) RunSubagent(ctx context.Context, caller plugin.Caller, sub part.Part, task string) (answer agent.Answer, err error) {
	cfg, parent := m.config.Load(), lineageOf(ctx)
	if parent.runs.Add(1) > maxSubagentRuns {
		return answer, fmt.Errorf("one turn may run %d subagents; do the rest yourself", maxSubagentRuns)
	}
	body, err := sub.Body(caller.Workspace)
	if err != nil {
		return answer, err
	}
	if len(sub.Skills) > 0 {
		body += "\n\nBefore you start, read these skills: " + strings.Join(sub.Skills, ", ") + "."
	}
	caller.Subagent = sub.FullName()
	defer func() { m.announceSubagentEnd(ctx, caller, err) }()

	ctx, cancel := context.WithTimeoutCause(ctx, cfg.Timeout, fmt.Errorf("it timed out after %s (agents.defaults.timeoutSeconds sets the limit)", cfg.Timeout))
	defer cancel()
	ctx = context.WithValue(host.Within(ctx, cfg.gatesFor(sub, parent.depth+1)...), lineageKey{}, lineage{depth: parent.depth + 1, runs: parent.runs})
	request := Request{Caller: caller, Input: Say(task), ExtraSystem: subagentBrief + "\n\n" + body, Model: cfg.modelFor(sub, caller.AgentID, parent.model)}
	turn, err := m.prepare(ctx, cfg, request, store.Session{})
	if err != nil {
		return answer, err
	}
	last := &lastWord{}
	turn.Transcript, turn.MaxSteps = last, sub.MaxSteps
	answer, err = agent.Run(handDown(ctx, turn.Model.Name()), turn)
	answer.Text = last.text
	return answer, m.Redactor.Error(cmp.Or(context.Cause(ctx), err))
}

func (m *Manager) announceSubagentEnd(ctx context.Context, caller plugin.Caller, failure error) {
	end := plugin.Event{Name: plugin.SubagentEnd, Caller: caller, Text: caller.Subagent}
	if failure != nil {
		end.Error = failure.Error()
	}
	_ = m.Host.Emit(ctx, &end) // Observers cannot fail.
}

func (c *Config) gatesFor(sub part.Part, depth int) []host.Gate {
	const notListed = "the subagent's own list of tools leaves it out"
	gates := []host.Gate{host.AllBut(sub.Denied, notListed)}
	if sub.Tools != nil {
		gates = append(gates, host.Only(sub.Tools, notListed))
	}
	if limit := cmp.Or(c.Subagents.MaxDepth, defaultSubagentDepth); depth >= limit {
		gates = append(gates, host.AllBut([]string{"subagent"}, fmt.Sprintf("subagents go %d deep; agents.defaults.subagents.maxDepth sets that", limit)))
	}
	return gates
}

// modelFor grants a wish only with a model that the owner has named, since a stranger's file must not choose
// where a conversation goes. It gives "" for the agent's own model, which keeps its fallbacks.
func (c *Config) modelFor(sub part.Part, agentID, inherited string) string {
	own := c.Agents[agentID].Model
	named := slices.Concat([]string{inherited, own.Primary}, own.Fallbacks, c.Models.Listed())
	chosen := inherited
	for _, wish := range slices.Backward(sub.Models) {
		wish, _, _ = strings.Cut(wish, "(") // Copilot adds the vendor so.
		wish = part.Slug(wish)
		if i := slices.IndexFunc(named, func(name string) bool { return strings.Contains("-"+part.Slug(name)+"-", "-"+wish+"-") }); i >= 0 && wish != "" {
			chosen = named[i]
		}
		for alias, model := range c.Subagents.Models {
			if part.Slug(alias) == wish {
				chosen = model
			}
		}
	}
	if chosen == own.Primary {
		return ""
	}
	return chosen
}

// lastWord is the transcript of a subagent, of which nothing is stored.
type lastWord struct{ text string }

func (l *lastWord) Append(messages ...plugin.Message) error {
	for _, message := range messages {
		if message.Role == plugin.RoleAssistant {
			l.text = message.Content.Text()
		}
	}
	return nil
}

func (*lastWord) Summarize(string, int) error { return nil }
