// Package oneclaw loads OneClaw's plugins: a plugin.json that lists tools, and
// a plugin.js that runs them. The script's side of `oneclaw.*` is in js/guest/oneclaw.
package oneclaw

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/chela-gateway/chela/internal/format/jsplugin"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js"
	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/internal/secret/google"
	"github.com/chela-gateway/chela/plugin"
)

// Format is the [host.Format].
type Format struct {
	runtime *js.Runtime
	account *google.Account
}

// New makes the format.
func New(runtime *js.Runtime, account *google.Account) *Format { return &Format{runtime, account} }

// Name implements [host.Format].
func (*Format) Name() string { return "oneclaw" }

type code struct {
	*jsplugin.Code
	manifest manifest
	account  *google.Account
}

// Build implements [host.Format].
func (f *Format) Build(ctx context.Context, spec host.Spec) (host.Code, error) {
	m, _, err := readFolder(spec.Dir)
	if err != nil {
		return nil, err
	}
	if running, ok := spec.Running.(*loaded); ok {
		spec.Running = running.Version
	}
	built, err := jsplugin.Build(ctx, f.runtime, spec, jsplugin.Source{Entries: spec.Entries, Script: true})
	if err != nil {
		return nil, err
	}
	return &code{built, m, f.account}, nil
}

func (c *code) Load(spec host.Spec) (_ plugin.Plugin, err error) {
	next := &loaded{manifest: c.manifest, spec: spec, account: c.account, desk: desk{workspace: spec.Confinement.Dir}}
	next.spec.Running = nil // Or each version would keep all before it alive.
	next.keys = newKeyring(next.spec, next.saveConfig)
	running, _ := spec.Running.(*loaded)
	if spec.Running = nil; running != nil && running.hasTermsOf(next) {
		spec.Running = running.Version
	}
	// The script asks for its secrets one by one, and what it registers does not depend on them.
	spec.Config, spec.HostConfig = json.RawMessage("{}"), nil
	if next.Version, err = c.LoadWith(spec, next.services()); err != nil {
		return nil, err
	}
	if running != nil && next.Version == running.Version {
		return running, nil
	}
	return next, nil
}

// loaded is a plugin with one manifest, script and config.
type loaded struct {
	*jsplugin.Version
	manifest manifest
	spec     host.Spec
	account  *google.Account
	keys     *keyring
	desk     desk

	api atomic.Pointer[plugin.API]
	// lastHint is why the script was last given null in place of a secret.
	lastHint atomic.Pointer[string]
}

// hasTermsOf compares what the gateway holds for the script, which the script's own version does not cover.
func (p *loaded) hasTermsOf(other *loaded) bool {
	terms := func(p *loaded) []any { return []any{p.manifest, p.spec.Config, p.spec.HostConfig["models"]} }
	return reflect.DeepEqual(terms(p), terms(other))
}

func (p *loaded) services() map[string]rpc.Handler {
	return map[string]rpc.Handler{
		"oneclaw.fs.readFile":       onFile(p, readFile),
		"oneclaw.fs.readFileBase64": onFile(p, readFileBase64),
		"oneclaw.fs.writeFile":      onFile(p, writeFile),
		"oneclaw.fs.appendFile":     onFile(p, appendFile),
		"oneclaw.fs.editFile":       onFile(p, editFile),
		"oneclaw.fs.listFiles":      onFile(p, listFiles),
		"oneclaw.fs.readDir":        onFile(p, readDir),
		"oneclaw.fs.exists":         onFile(p, exists),
		"oneclaw.fs.deleteFile":     onFile(p, deleteFile),

		"oneclaw.http.request":         rpc.Typed(p.request),
		"oneclaw.http.fetch":           rpc.Typed(p.fetch),
		"oneclaw.http.downloadToFile":  rpc.Typed(p.download),
		"oneclaw.http.uploadFile":      rpc.Typed(p.uploadFile),
		"oneclaw.http.uploadMultipart": rpc.Typed(p.uploadMultipart),

		"oneclaw.credentials.get":            rpc.Typed(p.credential),
		"oneclaw.credentials.save":           rpc.Typed(p.keys.save),
		"oneclaw.credentials.getProviderKey": rpc.Typed(p.providerKey),

		"oneclaw.google.isSignedIn":      rpc.Typed(p.isSignedIn),
		"oneclaw.google.getAccessToken":  rpc.Typed(p.accessToken),
		"oneclaw.google.getAccountEmail": rpc.Typed(p.accountEmail),
	}
}

// Register runs the script only to see that it loads, and only if that is not known.
func (p *loaded) Register(api plugin.API) error {
	p.api.Store(&api)
	if err := p.Version.Register(api); err != nil {
		return err
	}
	for _, t := range p.manifest.Tools {
		api.RegisterTool(plugin.Tool{
			ToolSpec: plugin.ToolSpec{Name: t.Name, Description: t.Description, Schema: t.schema()},
			Category: p.manifest.Category, Run: p.run,
		})
	}
	return nil
}

// Files implements [host.Located].
func (p *loaded) Files() (manifest, code string) { return p.manifest.file, p.spec.Entries[0] }

// An outcome is what execute returned, as the guest reads it.
type outcome struct {
	Text       string   `json:"text"`
	Failed     bool     `json:"failed"`
	ImagePaths []string `json:"imagePaths"`
}

func (p *loaded) run(ctx context.Context, call plugin.ToolCall) (plugin.Result, error) {
	if err := p.desk.enter(ctx, call.Caller.Workspace); err != nil {
		return plugin.Result{}, err
	}
	defer p.desk.leave()
	earlierHint := p.lastHint.Load()
	var out outcome
	if err := p.CallTool(ctx, call, &out); err != nil {
		return plugin.Result{}, err
	}
	if !out.Failed {
		return plugin.Result{Content: append(plugin.Text(out.Text), p.images(out.ImagePaths)...)}, nil
	}
	// Plugins send people to a settings screen of OneClaw's, so the real cure follows their words.
	if hint := p.lastHint.Load(); hint != earlierHint && !strings.Contains(out.Text, *hint) {
		out.Text += "\n[" + *hint + "]"
	}
	return plugin.Result{Content: plugin.Text(out.Text), IsError: true}, nil
}

func (p *loaded) saveConfig(changes json.RawMessage) error {
	return (*p.api.Load()).Gateway().SaveConfig(changes)
}

func (p *loaded) hint(cure string) { p.lastHint.Store(&cure) }
