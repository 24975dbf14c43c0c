package bundle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	rootVariable    = "PLUGIN_ROOT"
	dataVariable    = "PLUGIN_DATA"
	projectVariable = "CLAUDE_PROJECT_DIR"
	// inputPrefix starts the variable in which a shell finds an input.
	inputPrefix = "CHELA_INPUT_"
)

var (
	placeholder = text.Pattern(`\$\{[^{}]+\}`)
	inputForm   = text.Pattern(`^\$\{(?:input:|user_config\.)([\w.-]+)(?::[^}]*)?\}$`)
	// variableForm is Claude Code's ${NAME} and ${NAME:-default}, and VS Code's ${env:NAME}.
	variableForm = text.Pattern(`^\$\{(?:env:)?([A-Za-z_]\w*)(:-[^}]*)?\}$`)

	// folderVariables has the other names of the three folders.
	folderVariables = map[string]string{
		"CLAUDE_PLUGIN_ROOT": rootVariable, "COPILOT_PLUGIN_ROOT": rootVariable, rootVariable: rootVariable,
		"CLAUDE_PLUGIN_DATA": dataVariable, "COPILOT_PLUGIN_DATA": dataVariable, dataVariable: dataVariable,
		"workspaceFolder": projectVariable, projectVariable: projectVariable,
	}
)

// inputOf gives the key of the plugin's config that a placeholder stands for, if it is an input.
func inputOf(written string) (key string, ok bool) {
	match := inputForm().FindStringSubmatch(written)
	if match == nil {
		return "", false
	}
	return strings.ReplaceAll(match[1], ".", "_"), true
}

func inputsIn(texts ...string) (keys []string) {
	for _, written := range placeholder().FindAllString(strings.Join(texts, "\n"), -1) {
		if key, ok := inputOf(written); ok {
			keys = append(keys, key)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

func asVariable(key string) string { return strings.ToUpper(strings.ReplaceAll(key, "-", "_")) }

func (b *bundle) options() config.Tree {
	options, _ := b.fields["userConfig"].(config.Tree)
	return options
}

// configSchema declares the inputs as secret keys of the plugin's config, and Claude Code's userConfig as it asks.
// None is required, since only the hook or server that reads one has to wait for it.
func (b *bundle) configSchema() (schema json.RawMessage, sensitive []string) {
	properties := config.Tree{}
	options := b.options()
	for _, key := range sortedKeys(options) {
		option, _ := options[key].(config.Tree)
		property := config.Tree{}
		if value, set := option["default"]; set {
			property["default"] = value
		}
		if option["sensitive"] == true {
			property["type"], sensitive = "string", append(sensitive, key)
		}
		properties[key] = property
	}
	var inputs []string
	for _, h := range b.hooks {
		inputs = append(inputs, h.inputs...)
	}
	for _, s := range b.servers {
		inputs = slices.Concat(inputs, s.shellInputs, inputsIn(s.texts()...))
	}
	for _, key := range inputs {
		if properties[key] == nil {
			properties[key], sensitive = config.Tree{"type": "string"}, append(sensitive, key)
		}
	}
	if len(properties) > 0 {
		schema, _ = json.Marshal(config.Tree{"type": "object", "properties": properties})
	}
	return schema, sensitive
}

// values are what placeholders stand for. All are the plugin's own: none comes from the gateway's environment.
type values struct {
	id string
	// project is the workspace, or without that grant the same as data.
	root, data, project string

	config config.Tree
	env    map[string]string
	// options are the keys of its userConfig.
	options []string
}

func (b *bundle) values(spec host.Spec) values {
	settings, _ := config.Parse("config.json", spec.Config) // The host has checked it.
	return values{
		id: spec.ID, config: settings, env: spec.Confinement.Env, options: sortedKeys(b.options()),
		root: spec.Dir, data: spec.Confinement.Home, project: spec.Confinement.Dir,
	}
}

func (v values) folder(variable string) string {
	return map[string]string{rootVariable: v.root, dataVariable: v.data, projectVariable: v.project}[folderVariables[variable]]
}

func (v values) input(key string) (string, error) {
	if v.config[key] == nil {
		return "", fmt.Errorf("its input %s has no value; give it one with `chela secrets set %[1]s --plugin %s`", key, v.id)
	}
	return fmt.Sprint(v.config[key]), nil
}

// exported is what a program finds in its environment: the folders, and the inputs that its shell text reads.
func (v values) exported(inputs []string) (map[string]string, error) {
	env := map[string]string{}
	for name := range folderVariables {
		env[name] = v.folder(name)
	}
	for _, key := range v.options {
		if value, err := v.input(key); err == nil {
			env["CLAUDE_PLUGIN_OPTION_"+asVariable(key)] = value
		}
	}
	for _, key := range inputs {
		value, err := v.input(key)
		if err != nil {
			return nil, err
		}
		env[inputPrefix+asVariable(key)] = value
	}
	return env, nil
}

// A filler fills texts, and keeps the first thing that it lacked. What it has filled in is not looked at again.
type filler struct {
	values
	// standard leaves other variables as they are, as Agent Plugins asks.
	standard bool
	err      error
}

func (f *filler) fill(template string) string {
	return placeholder().ReplaceAllStringFunc(template, func(written string) string {
		if key, ok := inputOf(written); ok {
			value, err := f.input(key)
			f.err = cmp.Or(f.err, err)
			return value
		}
		match := variableForm().FindStringSubmatch(written)
		switch {
		case match != nil && folderVariables[match[1]] != "":
			return f.folder(match[1])
		case match == nil || f.standard:
			return written
		case f.env[match[1]] == "" && match[2] == "":
			f.err = cmp.Or(f.err, fmt.Errorf("its variable %s has no value; give it one with `chela secrets set %[1]s --plugin %s`", match[1], f.id))
		}
		return cmp.Or(f.env[match[1]], strings.TrimPrefix(match[2], ":-"))
	})
}

func (f *filler) fillAll(templates map[string]string, into map[string]string) map[string]string {
	for _, name := range sortedKeys(templates) {
		into[name] = f.fill(templates[name])
	}
	return into
}
