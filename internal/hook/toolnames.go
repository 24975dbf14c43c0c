package hook

import (
	"encoding/json"
	"path/filepath"
	"slices"
)

// ToolNames translates our tools to another system's, since its guards match that system's names and read its keys.
// It is keyed by our name. A tool that it lacks keeps its name and its arguments.
type ToolNames map[string]ForeignTool

// A ForeignTool is one of our tools as another system has it.
type ForeignTool struct {
	Name string
	// Keys gives its name for each of our argument keys that differs.
	Keys map[string]string
	// Absolute has those of our keys whose paths it expects to be absolute.
	Absolute []string
}

// Out gives a call as the other system's hooks expect it. The arguments come out compact.
func (n ToolNames) Out(name string, args json.RawMessage, workspace string) (string, json.RawMessage) {
	foreign, known := n[name]
	if !known {
		foreign.Name = name
	}
	return foreign.Name, rewrite(args, func(key string, value any) (string, any) {
		if path, isText := value.(string); isText && slices.Contains(foreign.Absolute, key) {
			if value = filepath.Clean(path); !filepath.IsAbs(path) {
				value = filepath.Join(workspace, path)
			}
		}
		if theirs, differs := foreign.Keys[key]; differs {
			key = theirs
		}
		return key, value
	})
}

// Back gives the arguments that a hook returned for one of our tools our own keys.
func (n ToolNames) Back(name string, args json.RawMessage) json.RawMessage {
	return rewrite(args, func(key string, value any) (string, any) {
		for ours, theirs := range n[name].Keys {
			if key == theirs {
				return ours, value
			}
		}
		return key, value
	})
}

// rewrite leaves what is not an object as it is, for the argument check to refuse.
func rewrite(args json.RawMessage, change func(key string, value any) (string, any)) json.RawMessage {
	members, err := Arguments(args)
	if err != nil {
		return args
	}
	changed := make(map[string]any, len(members))
	for key, value := range members {
		key, value = change(key, value)
		changed[key] = value
	}
	return Payload(changed)
}
