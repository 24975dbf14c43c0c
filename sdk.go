package chela

import "embed"

// sdk is the Go SDK and all of ours that it imports. The module is not published, so a new Go plugin gets a copy.
//
//go:embed LICENSE go.mod go.sum plugin/*.go plugin/plugintest/*.go
//go:embed internal/remote/protocol/*.go internal/rpc/*.go internal/text/*.go
//go:embed internal/config/*.go internal/devkit/expect/*.go internal/home/*.go internal/hook/*.go internal/isolate/*.go
//go:embed internal/schema/*.go internal/trace/*.go internal/usage/*.go internal/watch/*.go
var sdk embed.FS
