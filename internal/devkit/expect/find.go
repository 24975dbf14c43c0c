package expect

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
)

var testFileName = text.Pattern(`(?i)^(.+)\.test\.(ya?ml|json5)$`)

// A Target is a test file, and the plugin that it is about.
type Target struct{ File, Plugin string }

// Find takes a test file, a plugin that is one file, or a folder. NAME.test.yaml is about the
// manifest NAME.yaml if that is beside it, and else about its folder.
func Find(path string) (targets []Target, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; name a plugin's folder or a test file", path, errors.Unwrap(err))
	}
	dir, usual := path, "plugin"
	if !info.IsDir() {
		dir, usual = filepath.Dir(path), strings.TrimSuffix(info.Name(), filepath.Ext(path))
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		match := testFileName().FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		target := Target{filepath.Join(dir, entry.Name()), dir}
		for _, extension := range []string{".yml", ".yaml"} {
			if manifest := filepath.Join(dir, match[1]+extension); exists(manifest) {
				target.Plugin = manifest
			}
		}
		if info.IsDir() || path == target.File || path == target.Plugin {
			targets = append(targets, target)
		}
	}
	if err == nil && len(targets) == 0 {
		err = fmt.Errorf("%s has no tests; create %s with, say:\ntests:\n  - tool: NAME\n    args: {}\n    expect: { text: TEXT }", path, filepath.Join(dir, usual+".test.yaml"))
	}
	return targets, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
