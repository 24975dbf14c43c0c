package js

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/js/bundler"
)

// Lend describes the owner's Node to a confined program that may start it: its path, what it must be able to read,
// and a script for its --require, with which it can connect to hosts by name. With no Node all are empty, and a program that needs it says so.
func (r *Runtime) Lend(ctx context.Context, chosen string) (node string, readable []string, preload string, err error) {
	if found, _ := r.findNode(ctx, chosen); found != nil {
		preload, err = r.writePreload(ctx)
		return found.Path, append(found.readable(), preload), preload, err
	}
	return "", nil, "", nil
}

func (r *Runtime) writePreload(ctx context.Context) (path string, err error) {
	path = filepath.Join(home.RealPath(r.cacheDir), "preload.cjs")
	stamp := []byte("// " + bundler.Digest([]byte(BuildID())) + "\n")
	if written, _ := os.ReadFile(path); bytes.HasPrefix(written, stamp) {
		return path, nil
	}
	output, err := runBundler(ctx, "guest", bundler.Request{Engine: bundler.Preload})
	if err != nil {
		return "", err
	}
	return path, home.WriteFile(path, append(stamp, output.Code...))
}
