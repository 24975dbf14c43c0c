package bundle

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// timeoutMargin lets a hook's own timeout come before the bus's, which would let a message through.
	timeoutMargin = 5 * time.Second
	keptTexts     = 1024
)

// A runner is an approved hook of a loaded plugin.
type runner struct {
	*commandHook
	values      values
	confinement *host.Confinement
	api         plugin.API
	// kept has what it said for the model, by conversation or by call.
	kept *lru.Cache[string, string]
}

func (r runner) subscribe(api host.Registrar) {
	r.api = api
	if _, err := r.values.exported(r.inputs); err != nil {
		api.Warn(r.name + " cannot run: " + err.Error())
	}
	s := subscriptions()[string(r.event)]
	api.AddHookWhen(plugin.Hook{
		Event: s.on, Name: r.name, Timeout: r.timeout + timeoutMargin,
		Run: func(ctx context.Context, e *plugin.Event) error { return s.run(&r, ctx, e) },
	}, func(e *plugin.Event) bool { return s.when(&r, e) }, r.async)
	if s.handOver != "" && !r.async {
		api.AddHookWhen(plugin.Hook{Event: s.handOver, Name: r.name, Run: r.handOver}, r.hasKept, false)
	}
}

// ask runs the hook in the sandbox. It fails if the hook could not start, crashed or ran out of time.
func (r *runner) ask(ctx context.Context, e *plugin.Event, fields payload) (answer, error) {
	launch, err := r.launch(ctx, e, fields)
	if err != nil {
		return answer{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("it timed out after %s", r.timeout))
	defer cancel()
	out, err := r.confinement.Run(ctx, launch)
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return answer{}, err
	}
	a, err := r.interpret(out)
	if a.complaint != nil {
		r.api.Warn(r.name + " failed, and was passed over: " + a.complaint.Error())
	}
	if r.async && a.blocks {
		a.message = a.reason
	}
	if a.message != "" {
		r.api.Logger().Info(a.message, "hook", r.name)
	}
	return a, err
}

// consult is ask for a hook that guards nothing, whose failure is only a warning.
func (r *runner) consult(ctx context.Context, e *plugin.Event, fields payload) answer {
	a, err := r.ask(ctx, e, fields)
	if err != nil && ctx.Err() == nil {
		r.api.Warn(r.name + " failed: " + err.Error())
	}
	return a
}

func (r *runner) launch(ctx context.Context, e *plugin.Event, fields payload) (host.Launch, error) {
	if !r.confinement.Exec && !r.confinement.Host {
		return host.Launch{}, r.confinement.Deny("run its hooks", grant.Exec)
	}
	f := filler{values: r.values}
	if e.Caller.Workspace != "" && r.confinement.Dir != r.confinement.Home {
		f.project = e.Caller.Workspace
	}
	env, err := f.exported(r.inputs)
	if err != nil {
		return host.Launch{}, err
	}
	// Some hooks look for the call in variables. Few do, and a variable cannot be large.
	for variable, key := range map[string]string{"TOOL_NAME": "tool_name", "TOOL_INPUT": "tool_input", "TOOL_OUTPUT": "tool_response"} {
		if strings.Contains(r.command, variable) && fields[key] != nil {
			env[variable] = strings.Trim(string(hook.Payload(fields[key])), `"`)
		}
	}
	dir := f.fill(r.cwd)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(f.project, dir)
		if _, err := os.Stat(dir); err != nil { // It was written for a repository that held the hook itself.
			dir = filepath.Join(f.root, r.cwd)
		}
	}
	env["PWD"] = dir
	launch := host.Launch{Argv: []string{r.shell, "-c", r.command}, Dir: dir, Env: f.fillAll(r.env, env), Stdin: bytes.NewReader(r.input(e.Caller, fields))}
	return launch, cmp.Or(f.err, r.confinement.LendNode(ctx, &launch))
}

// writeTranscript puts the conversation's texts in the plugin's private folder, a line of JSON each, as Claude Code keeps them.
func (r *runner) writeTranscript(messages []plugin.Message) (path string, remove func(), err error) {
	var lines []byte
	for _, message := range messages {
		if message.Role != plugin.RoleTool {
			line := payload{"type": message.Role, "message": payload{"role": message.Role, "content": plugin.Text(message.Content.Text())}}
			lines = append(append(lines, hook.Payload(line)...), '\n')
		}
	}
	if err := os.MkdirAll(r.confinement.Home, 0o700); err != nil {
		return "", nil, err
	}
	// The plugin cannot guess the name, and so cannot have put a link there.
	path = filepath.Join(r.confinement.Home, "transcript-"+rand.Text()+".jsonl")
	return path, func() { _ = os.Remove(path) }, os.WriteFile(path, lines, 0o600)
}
