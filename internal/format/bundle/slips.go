package bundle

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/format/shellscript"
	"github.com/chela-gateway/chela/internal/text"
)

// usedFile is a [scriptPath] that is whole, and so must be there.
var usedFile = text.Pattern(`PLUGIN_ROOT\}?"?/([\w./-]+\.\w+)(?:["'\s]|$)`)

// checkUsedFiles finds the hooks and servers that would fail only once they run.
func (c *code) checkUsedFiles() {
	for _, item := range c.Items() {
		for _, match := range usedFile().FindAllStringSubmatch(item.Runs, -1) {
			if _, err := os.Stat(filepath.Join(c.dir, match[1])); err != nil {
				c.fault("%s uses %q, which is not in the plugin's folder", item.Name, match[1])
			} else if err := shellscript.Check(c.dir, match[1]); err != nil {
				c.fault("%v", err)
			}
		}
	}
}

// checkFileNames finds the declarations that would be read where letter case does not count, or that an editor gave another ending.
func (b *bundle) checkFileNames() {
	for _, name := range slices.Concat(defaultHookFiles, defaultServerFiles, []string{claudeManifest}) {
		if other := config.Misnamed(filepath.Join(b.dir, name)); other != "" && !slices.Contains(b.declarations, filepath.Join(filepath.Dir(name), other)) {
			b.fault("%s is not read; rename it to %s", filepath.Join(filepath.Dir(name), other), name)
		}
	}
}
