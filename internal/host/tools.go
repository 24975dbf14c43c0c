package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/schema"
	"github.com/chela-gateway/chela/plugin"
)

const (
	factoryTimeout = 10 * time.Second
	// factoryMemory is how many conversations a factory's tools are kept for.
	factoryMemory = 1024

	needsOfTool = "a name of at most 256 bytes, and a function"
)

func usable(t plugin.Tool) bool { return t.Name != "" && len(t.Name) <= 256 && t.Run != nil }

type tool struct {
	plugin.Tool
	owner *record
	// schema compiles on first use, which keeps unused tools out of start-up.
	schema func() (*schema.Schema, error)
}

func newTool(owner *record, t plugin.Tool) *tool {
	if len(t.Schema) == 0 {
		t.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	t.Description, t.Schema = owner.redactor.Text(t.Description), owner.redactor.JSON(t.Schema)
	if t.Category = strings.ToLower(strings.TrimSpace(t.Category)); t.Category == "core" {
		t.Category = ""
	}
	if !owner.bundled {
		t.Group = ""
	}
	return &tool{Tool: t, owner: owner, schema: sync.OnceValues(func() (*schema.Schema, error) {
		compiled, err := schema.Compile(t.Schema)
		if err != nil {
			owner.Fault(fmt.Sprintf("tool %s is not offered, as its parameters are not a valid JSON Schema: %v", t.Name, err))
		}
		return compiled, err
	})}
}

func (t *tool) subject() policy.Tool {
	return policy.Tool{Name: t.Name, Plugin: t.owner.id, Group: t.Group, Optional: t.Optional}
}

type factory struct {
	plugin.ToolFactory
	owner *record
	made  *lru.Cache[plugin.Caller, []*tool]
}

func newFactory(owner *record, f plugin.ToolFactory) *factory {
	made, _ := lru.New[plugin.Caller, []*tool](factoryMemory)
	return &factory{f, owner, made}
}

// toolsFor runs the factory once for each conversation. A failure costs only its own tools.
func (f *factory) toolsFor(ctx context.Context, caller plugin.Caller) []*tool {
	caller.RunID = ""
	if tools, ok := f.made.Get(caller); ok {
		return tools
	}
	if !f.owner.hold() {
		return nil
	}
	defer f.owner.release()
	made, err := isolate.Call(ctx, factoryTimeout, func(ctx context.Context) ([]plugin.Tool, error) { return f.Make(ctx, caller) })
	if err != nil {
		if ctx.Err() == nil {
			f.owner.Warn("a tool factory failed: " + err.Error())
		}
		return nil
	}
	var tools []*tool
	for _, t := range made {
		if usable(t) {
			tools = append(tools, newTool(f.owner, t))
		} else {
			f.owner.Fault("a tool from a factory was dropped: it needs " + needsOfTool)
		}
	}
	f.made.Add(caller, tools)
	return tools
}

// madeTools runs the factories side by side, and drops each tool whose name is taken.
func (r *registry) madeTools(ctx context.Context, caller plugin.Caller) (tools []*tool) {
	batches := make([][]*tool, len(r.factories))
	var running sync.WaitGroup
	for i, f := range r.factories {
		if f.owner.serves(caller) {
			running.Go(func() { batches[i] = f.toolsFor(ctx, caller) })
		}
	}
	running.Wait()

	holders := map[string]*record{}
	for _, t := range slices.Concat(batches...) {
		holder := holders[t.Name]
		if fixed, ok := r.tools.find(t.Name); ok {
			holder = fixed.owner
		}
		if holder != nil {
			t.owner.Warn(fmt.Sprintf("tool %s was dropped: plugin %s has that name", t.Name, holder.id))
			continue
		}
		holders[t.Name] = t.owner
		tools = append(tools, t)
	}
	return tools
}

func (r *registry) findTool(ctx context.Context, caller plugin.Caller, name string) (owned[*tool], bool) {
	if found, ok := r.tools.find(name); ok {
		return found, true
	}
	for _, t := range r.madeTools(ctx, caller) {
		if t.Name == name {
			return owned[*tool]{t, t.owner}, true
		}
	}
	return owned[*tool]{}, false
}

var errNotAnObject = errors.New("the arguments must be one JSON object")

func (t *tool) check(args json.RawMessage) error {
	compiled, err := t.schema()
	if err != nil {
		return err
	}
	if err := compiled.Check(args, "args"); err != nil {
		return err
	}
	if args[0] != '{' {
		return errNotAnObject
	}
	return nil
}
