// Command checksum is a Chela plugin that tells the SHA-256 of a file, which no model can work out itself.
//
//	go build -o checksum . && chela plugins install --link .
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/chela-gateway/chela/plugin"
)

type checksum struct{}

func (checksum) ID() string   { return "go-checksum" }
func (checksum) Close() error { return nil }

func (checksum) Register(api plugin.API) error {
	tool := plugin.NewTool("checksum", "Give the SHA-256 and the size of a file in the workspace.", sum)
	tool.OwnerOnly = true
	api.RegisterTool(tool)
	return nil
}

type args struct {
	Path string `json:"path" jsonschema:"the file's path, from the workspace"`
}

func sum(_ context.Context, caller plugin.Caller, in args) (plugin.Result, error) {
	file, err := os.OpenInRoot(caller.Workspace, in.Path)
	if err != nil {
		return plugin.Result{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return plugin.Result{Content: plugin.Text(fmt.Sprintf("%x (%d bytes)", hash.Sum(nil), size))}, err
}

// To compile it into the gateway instead, call chela.Main(checksum{}).
func main() { plugin.Serve(checksum{}) }
