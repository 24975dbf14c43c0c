package api

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/host"
)

// MaxUpload is the size of the largest archive that "plugins.upload" takes.
const MaxUpload = 32 << 20

// FormMethods serve clients that draw forms, and that may be on another machine.
func (p *Plugins) FormMethods() Methods {
	return Methods{
		"plugins.form":   Handle(ScopeRead, p.form),
		"plugins.upload": Handle(ScopeAdmin, p.upload),
	}
}

// A Form is the result of "plugins.form": what a plugin says of its settings.
type Form struct {
	Schema json.RawMessage      `json:"configSchema,omitempty"`
	Hints  map[string]host.Hint `json:"uiHints,omitempty"`
	// Sensitive has patterns of the keys that hold secrets.
	Sensitive []string `json:"sensitive,omitempty"`
}

func (p *Plugins) form(_ context.Context, _ Call, params PluginParams) (Form, error) {
	report, err := p.Host.Report(params.ID)
	return Form{report.Manifest.ConfigSchema, report.Manifest.Hints, report.Manifest.Sensitive}, err
}

// UploadParams are those of "plugins.upload". Data is in base64.
type UploadParams struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// upload keeps a file until the connection ends, and gives the params that install it.
func (p *Plugins) upload(_ context.Context, call Call, params UploadParams) (InstallParams, error) {
	if !filepath.IsLocal(params.Name) || filepath.Base(params.Name) != params.Name || len(params.Data) == 0 || len(params.Data) > MaxUpload {
		return InstallParams{}, invalid("an upload needs a plain file name, and from 1 byte to %d MiB of data", MaxUpload>>20)
	}
	dir, err := os.MkdirTemp(p.Home.Cache(), "upload-")
	if err != nil {
		return InstallParams{}, err
	}
	context.AfterFunc(call.Client.Context, func() { _ = os.RemoveAll(dir) })
	// The digest pins it, so that no update check looks for the file again.
	path, digest := filepath.Join(dir, params.Name), sha256.Sum256(params.Data)
	return InstallParams{Path: path, SHA256: hex.EncodeToString(digest[:])}, os.WriteFile(path, params.Data, 0o600)
}
