// Package js builds JavaScript plugins and starts them on an engine.
package js

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/chela-gateway/chela/internal/child"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/js/bundler"
)

// The engines: QuickJS, and the machine's own Node.
const (
	Embedded = bundler.Embedded
	Node     = bundler.Node
)

var guestFiles = map[string]string{Embedded: "guest.bytecode", Node: "guest.node"}

// Runtime is what all JavaScript plugins share.
type Runtime struct {
	cacheDir string

	mu     sync.Mutex
	guests map[string][]byte
	node   *nodeInstall
}

// NewRuntime keeps the compiled guests in cacheDir.
func NewRuntime(cacheDir string) *Runtime {
	return &Runtime{cacheDir: cacheDir, guests: map[string][]byte{}}
}

// BuildID changes with the program's file, and so with the guest, the bundler and the engine.
var BuildID = sync.OnceValue(func() string {
	path, _ := os.Executable()
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	return fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())
})

// compiledGuest builds an engine's guest once for each build of Chela.
func (r *Runtime) compiledGuest(ctx context.Context, engine string) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if guest := r.guests[engine]; guest != nil {
		return guest, nil
	}
	// QuickJS trusts bytecode blindly, so the file is checked against a seal that follows it.
	file := filepath.Join(r.cacheDir, guestFiles[engine])
	if sealed, _ := os.ReadFile(file); len(sealed) > sha256.Size {
		if guest := sealed[:len(sealed)-sha256.Size]; bytes.HasSuffix(sealed, seal(guest)) {
			r.guests[engine] = guest
			return guest, nil
		}
	}
	output, err := runBundler(ctx, "guest", bundler.Request{Engine: engine})
	if err != nil {
		return nil, fmt.Errorf("build the plugin runtime: %w", err)
	}
	r.guests[engine] = output.Code
	return output.Code, home.WriteFile(file, append(bytes.Clone(output.Code), seal(output.Code)...))
}

func seal(bytecode []byte) []byte {
	sum := sha256.Sum256(append([]byte(BuildID()), bytecode...))
	return sum[:]
}

func runBundler(ctx context.Context, label string, request bundler.Request) (output bundler.Output, err error) {
	process, err := child.Start(child.Bundler, label, "GOGC=400", child.Readable(request.Root))
	if err != nil {
		return output, err
	}
	defer context.AfterFunc(ctx, process.Kill)()
	if err = json.NewEncoder(process.Stdin).Encode(request); err == nil {
		err = json.NewDecoder(process.Stdout).Decode(&output)
	}
	exit := process.Reap()
	switch {
	case ctx.Err() != nil:
		return output, context.Cause(ctx)
	case err != nil:
		return output, fmt.Errorf("the bundler ended early: %w", exit)
	case output.Error != "":
		return output, errors.New(output.Error)
	}
	return output, nil
}
