// Package part reads the Markdown files that a bundle or a workspace has beside its skills: commands, subagents and instructions.
package part

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	maxDepth            = 4
	maxFiles            = 5000
	maxNameBytes        = 64
	maxDescriptionBytes = 1024
)

// Kind is what a part is for.
type Kind string

// The kinds.
const (
	Command      Kind = "command"
	Subagent     Kind = "subagent"
	Instructions Kind = "instructions"
)

// Kinds lists them.
var Kinds = []Kind{Command, Subagent, Instructions}

// Folder is where a workspace keeps the parts of this kind.
func (k Kind) Folder() string {
	return map[Kind]string{Command: "commands", Subagent: "agents", Instructions: "instructions"}[k]
}

// Suffix ends the name of such a file in the Agent Plugins layout.
func (k Kind) Suffix() string {
	return map[Kind]string{Command: ".md", Subagent: ".agent.md", Instructions: ".instructions.md"}[k]
}

// A Part is what a file's header says. Its body is read when it is used.
type Part struct {
	Kind              Kind
	Name, Description string
	// Plugin is empty for a workspace's own.
	Plugin string
	// File is below Root, with forward slashes.
	Root, File string
	// Stem is the file's name less its suffix, which a header's name may differ from.
	Stem string

	// Arguments name the words after a command.
	Arguments []string
	// Tools, unless it is nil, are the only ones that a subagent gets, less Denied. Both are written as tools.allow is.
	Tools, Denied []string
	// Models are a subagent's wishes, the best first.
	Models   []string
	MaxSteps int
	Skills   []string
	// Unlisted keeps a subagent from being suggested to the model.
	Unlisted bool
	// ApplyTo has the globs of the files that instructions are for, unless they are for all.
	ApplyTo []string

	size int
}

// FullName tells a plugin's part from another's of the same name.
func (p Part) FullName() string { return strings.TrimPrefix(p.Plugin+":"+p.Name, ":") }

// Body reads the text below the header, with the folders that it speaks of filled in.
func (p Part) Body(workspace string) (string, error) {
	document, err := skill.ReadFile(p.Root, p.File)
	if err != nil {
		return "", err
	}
	_, body, err := skill.Split(p.File, document)
	return strings.TrimSpace(strings.ReplaceAll(WithRoot(body, p.Root), "${CLAUDE_PROJECT_DIR}", workspace)), err
}

// WithRoot fills in where a text's plugin is. No other variable is filled, as prose must hold no secret.
func WithRoot(prose, root string) string { return rootVariable().ReplaceAllLiteralString(prose, root) }

var (
	suffix       = text.Pattern(`(?i)(\.(agent|chatmode|instructions|prompt))?\.md$`)
	notInName    = text.Pattern(`[^\pL\pN_]+`)
	rootVariable = text.Pattern(`\$\{(CLAUDE_|COPILOT_)?PLUGIN_ROOT\}`)
)

// Slug makes a name that can be typed, such as "plan-mode" for "Plan Mode".
func Slug(name string) string {
	return strings.Trim(text.Head(notInName().ReplaceAllString(strings.ToLower(name), "-"), maxNameBytes), "-")
}

// Find reads the parts at a place below root, which is a file or a folder.
// The warnings are about those parts, and the faults about the files that it leaves out.
func Find(root, place string, kind Kind) (parts []Part, warnings, faults []string) {
	faults = walk(root, place, func(file string) []string {
		found, remarks, err := read(root, file, kind)
		if err != nil {
			return []string{fmt.Sprintf("%s is not loaded: %v", file, err)}
		}
		parts, warnings = append(parts, found), append(warnings, remarks...)
		return nil
	})
	return parts, warnings, faults
}

// walk visits the Markdown files at a place, following no link out of root, and gathers the faults.
func walk(root, place string, visit func(file string) []string) (faults []string) {
	opened, err := os.OpenRoot(root)
	if err != nil {
		return []string{err.Error()}
	}
	defer opened.Close()
	count := 0
	_ = fs.WalkDir(opened.FS(), place, func(file string, entry fs.DirEntry, err error) error { // Each failure is a fault.
		count++
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			faults = append(faults, fmt.Sprintf("%s is not loaded: %v", file, err))
		case count > maxFiles:
			faults = append(faults, fmt.Sprintf("%s has over %d files, and the rest are not loaded", place, maxFiles))
			return fs.SkipAll
		case entry.IsDir() && strings.Count(file, "/")-strings.Count(place, "/") >= maxDepth, entry.Type() == fs.ModeSymlink && !suffix().MatchString(file):
			faults = append(faults, fmt.Sprintf("%s is not searched, as it is a link or lies over %d folders deep", file, maxDepth-1))
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && suffix().MatchString(file) && !strings.HasPrefix(entry.Name(), ".") && !strings.EqualFold(entry.Name(), "README.md"):
			faults = append(faults, visit(file)...)
		}
		return nil
	})
	return faults
}

type header struct {
	Name         skill.Text `json:"name"`
	Description  skill.Text `json:"description"`
	Arguments    skill.List `json:"arguments"`
	Tools        skill.List `json:"tools"`
	Denied       skill.List `json:"disallowedTools"`
	Model        any        `json:"model"`
	MaxTurns     skill.Text `json:"maxTurns"`
	Skills       skill.List `json:"skills"`
	DisableModel skill.Flag `json:"disable-model-invocation"`
	ApplyTo      skill.List `json:"applyTo"`
	Paths        skill.List `json:"paths"`
	Powers
}

// Powers are the keys with which a header would run code or skip a question. None has any effect.
type Powers struct {
	Hooks          any `json:"hooks"`
	Servers        any `json:"mcpServers"`
	CopilotServers any `json:"mcp-servers"`
	PermissionMode any `json:"permissionMode"`
}

// Warnings names those that a file has.
func (p Powers) Warnings(file string) (warnings []string) {
	for _, power := range []struct {
		value any
		why   string
	}{
		{p.Hooks, "the hooks in its header do not run; only those of a hooks.json can be approved"},
		{p.Servers, "the MCP servers in its header are not started; only those of an mcp.json can be approved"},
		{p.CopilotServers, "the MCP servers in its header are not started; only those of an mcp.json can be approved"},
		{p.PermissionMode, "permissionMode is ignored, as no plugin can widen its own rights"},
	} {
		if power.value != nil {
			warnings = append(warnings, file+": "+power.why)
		}
	}
	return warnings
}

func read(root, file string, kind Kind) (p Part, warnings []string, err error) {
	document, err := skill.ReadFile(root, file)
	if err != nil {
		return p, nil, err
	}
	var h header
	body, err := skill.Decode(file, document, &h)
	if err != nil {
		return p, nil, err
	}
	firstLine, _, _ := strings.Cut(strings.TrimLeft(body, "# \t\n"), "\n")
	p = Part{Kind: kind, Root: root, File: file, size: len(body), Description: text.Shorten(text.OneLine(cmp.Or(string(h.Description), firstLine)), maxDescriptionBytes)}
	p.Stem = Slug(suffix().ReplaceAllString(path.Base(file), ""))
	p.Name, warnings = p.Stem, h.Warnings(file)
	switch kind {
	case Command:
		p.Arguments = h.Arguments
		if strings.Contains(body, "!`") {
			warnings = append(warnings, file+": its !`command` lines are not run for it; the model may run them, under its own policy")
		}
	case Subagent:
		p.Name = cmp.Or(Slug(string(h.Name)), p.Name)
		warnings = append(warnings, p.takeSubagent(h)...)
	case Instructions:
		if globs := slices.Concat(h.ApplyTo, h.Paths); !slices.ContainsFunc(globs, func(glob string) bool { return strings.Trim(glob, "*/") == "" }) {
			p.ApplyTo = globs
		}
	}
	if p.Name == "" || p.Description == "" {
		return p, nil, errors.New("it is empty, or has no letter in its name")
	}
	return p, warnings, nil
}

func (p *Part) takeSubagent(h header) (warnings []string) {
	p.Skills, p.Unlisted = h.Skills, h.DisableModel.Or(false)
	p.MaxSteps, _ = strconv.Atoi(string(h.MaxTurns)) // What is no number sets no limit.
	models, isList := h.Model.([]any)
	if !isList && h.Model != nil {
		models = []any{h.Model}
	}
	for _, model := range models {
		p.Models = append(p.Models, fmt.Sprint(model))
	}
	if h.Tools != nil {
		p.Tools = []string{}
	}
	for _, foreign := range h.Tools {
		ours, narrowed := ourTools(foreign)
		if narrowed {
			warnings = append(warnings, fmt.Sprintf("%s: it does not get %s, as a tool cannot be given for some arguments only", p.File, foreign))
		} else {
			p.Tools = append(p.Tools, ours...)
		}
	}
	for _, foreign := range h.Denied {
		ours, _ := ourTools(foreign)
		p.Denied = append(p.Denied, ours...)
	}
	return warnings
}
