package node

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/workspace"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// ToolName is the tool that every call to a node goes through, so that policy and hooks see them all.
	ToolName = "nodes"
	// MaxFile is the most that fits in one frame, in base64.
	MaxFile = 16 << 20

	maxShownFile = 32 << 10
	// downloads is the one folder of a workspace that a node's files are put in.
	downloads = "from-nodes"
)

// hints tell a model the params of the commands that our own nodes have.
var hints = [][2]string{
	{"system.run", `{command: ["program", "argument"], cwd?}, with no shell`},
	{"system.which", `{bins: ["name"]}`},
	{"system.notify", `{title, body}`},
	{"file.fetch", `{path}`},
	{"file.write", `{path, overwrite?}, and the argument upload`},
	{"dir.list", `{path}`},
	{"camera.snap", `{facing?: "front" or "back"}`},
	{"sms.send", `{to, message}`},
	{"sms.search", `{phoneNumber?, limit?}`},
	{"browser.open", `{url}`},
	{"browser.click", `{ref or selector}`},
	{"browser.type", `{ref or selector, text, submit?}`},
}

// Tool is the plugin that has the tool.
type Tool struct{ Hub *Hub }

// ID implements [plugin.Plugin].
func (Tool) ID() string { return "chela-nodes" }

// Close implements [plugin.Plugin].
func (Tool) Close() error { return nil }

// Register implements [plugin.Plugin].
func (t Tool) Register(api plugin.API) error {
	const purpose = "Run a command on one of the owner's other devices. With no command, list the devices, their commands and whether they are connected."
	tool := plugin.NewTool(ToolName, purpose, t.run)
	tool.Group, tool.OwnerOnly, tool.Timeout = "nodes", true, isolate.Forever // Each call has its own deadline.
	tool.Describe = func(plugin.Caller) string { return t.describe(purpose) }
	api.RegisterTool(tool)
	return nil
}

// describe holds no word of a node's own, and stays the same as nodes come and go offline.
func (t Tool) describe(purpose string) string {
	t.Hub.mu.Lock()
	defer t.Hub.mu.Unlock()
	paired, offered := false, make([]bool, len(hints))
	for _, node := range t.Hub.known {
		paired = paired || node.PairedAt != 0
		for i, hint := range hints {
			offered[i] = offered[i] || slices.Contains(node.Approved, hint[0])
		}
	}
	if !paired {
		return ""
	}
	lines := []string{purpose}
	for i, hint := range hints {
		if offered[i] {
			lines = append(lines, "- "+hint[0]+" takes "+hint[1])
		}
	}
	return strings.Join(lines, "\n")
}

// Args are the tool's.
type Args struct {
	Node        string         `json:"node,omitempty" jsonschema:"its name or id"`
	Command     string         `json:"command,omitempty"`
	Params      map[string]any `json:"params,omitempty"`
	TimeoutMS   int64          `json:"timeoutMs,omitempty" jsonschema:"how long it may run; two minutes by default"`
	Queue       bool           `json:"queue,omitempty" jsonschema:"keep the call until the node is connected; the result then comes to this conversation"`
	ExpiresInMS int64          `json:"expiresInMs,omitempty" jsonschema:"how long a queued call waits; a day by default"`
	Upload      string         `json:"upload,omitempty" jsonschema:"for file.write, the workspace file to send"`
}

type directKey struct{}

// Direct marks a call that a program makes. The result's Details are then the node's whole payload, or the queued [Work].
func Direct(ctx context.Context, idempotencyKey string) context.Context {
	return context.WithValue(ctx, directKey{}, idempotencyKey)
}

// Milliseconds does not overflow, so that a number out of range stays so.
func Milliseconds(count int64) time.Duration {
	return time.Duration(max(-1, min(count, 1<<40))) * time.Millisecond
}

func (t Tool) run(ctx context.Context, caller plugin.Caller, args Args) (plugin.Result, error) {
	key, direct := ctx.Value(directKey{}).(string)
	if args.Command == "" && !direct {
		return plugin.Result{Content: plugin.Text(t.list())}, nil
	}
	node, err := t.Hub.Find(args.Node)
	if err != nil {
		return plugin.Result{}, err
	}
	call := Call{Node: node, Command: args.Command, Timeout: Milliseconds(args.TimeoutMS), IdempotencyKey: key}
	if call.Params, err = args.params(caller.Workspace); err != nil {
		return plugin.Result{}, err
	}
	if args.Queue {
		asker := &caller
		if direct {
			asker = nil
		}
		work, err := t.Hub.Enqueue(call, Milliseconds(args.ExpiresInMS), asker)
		work.Params, work.Asker = nil, nil
		details, _ := json.Marshal(work)
		return plugin.Result{Content: plugin.Text("Queued as " + work.ID + ". The result will come to this conversation."), Details: details}, err
	}
	payload, err := t.Hub.Invoke(ctx, call)
	if err != nil || direct {
		return plugin.Result{Details: payload}, err
	}
	content, err := Present(payload, caller.Workspace, false)
	return plugin.Result{Content: content}, err
}

func (t Tool) list() string {
	var lines []string
	for _, node := range t.Hub.List() {
		if node.Paired {
			lines = append(lines, fmt.Sprintf("%q (id %s, %q, connected: %t): %s", node.Name, node.ShortID(), node.Platform, node.Connected, node.DescribeCommands()))
		}
	}
	return strings.Join(lines, "\n")
}

func (a Args) params(dir string) (json.RawMessage, error) {
	if a.Params == nil {
		a.Params = map[string]any{}
	}
	if a.Upload == "" {
		return json.Marshal(a.Params)
	}
	root, err := workspace.Open(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, _, err := workspace.OpenRegular(root, a.Upload)
	if err != nil {
		return nil, workspace.Explain(a.Upload, err)
	}
	defer file.Close()
	if a.Params["contentBase64"], err = ReadFile(a.Upload, file); err != nil {
		return nil, err
	}
	return json.Marshal(a.Params)
}

// ReadFile refuses a file that is too large to transfer.
func ReadFile(name string, file io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(file, MaxFile+1))
	if len(data) > MaxFile {
		return nil, Fail(Invalid, "%s is over the %d MiB that one call can carry", name, MaxFile>>20)
	}
	return data, err
}

// Present turns a payload into what a model reads. A file in it comes as an image or a short text where
// it is one, and is put in the workspace unless it is only a picture to look at and keep is false.
func Present(payload json.RawMessage, dir string, keep bool) (plugin.Content, error) {
	var members map[string]any
	_ = json.Unmarshal(payload, &members) // What is no object has no file.
	encoded, hasFile := members["base64"].(string)
	data, err := base64.StdEncoding.DecodeString(encoded)
	if !hasFile || err != nil {
		return plugin.Text(string(payload)), nil //nolint:nilerr // Then it is text like any other.
	}
	delete(members, "base64")
	from, _ := members["path"].(string)
	shown, notImage := workspace.ReadImage("the file", bufio.NewReader(bytes.NewReader(data)))
	if isText := utf8.Valid(data) && !bytes.Contains(data, []byte{0}); isText && len(data) <= maxShownFile {
		shown = plugin.Text(string(data))
	}
	if keep || from != "" || notImage != nil {
		if members["savedAs"], err = save(dir, fileName(from, members["format"]), data); err != nil {
			return nil, err
		}
	}
	rest, err := json.Marshal(members)
	return append(plugin.Text(string(rest)), shown...), err
}

func fileName(from string, format any) string {
	name := label(path.Base(strings.ReplaceAll(from, `\`, "/")))
	if strings.Trim(name, "./") == "" {
		name = label(path.Base(fmt.Sprint("file.", format)))
	}
	return time.Now().Format("20060102-150405.000-") + name
}

func save(dir, name string, data []byte) (string, error) {
	root, err := workspace.Open(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	name = path.Join(downloads, name)
	return name, workspace.Explain(name, workspace.Replace(root, name, bytes.NewReader(data)))
}
