package js

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/js/bundler"
)

// WritePreload puts in dir a script for Node's --require, with which a confined program can connect to hosts by name.
func WritePreload(ctx context.Context, dir string) (path string, err error) {
	path = filepath.Join(dir, "preload.cjs")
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
