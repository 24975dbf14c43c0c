package host

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/text"
)

// maxInWorkspace bounds what the agent can make the gateway read and watch, in each of its two folders.
const maxInWorkspace = 200

var notOfID = text.Pattern(`[^A-Za-z0-9._-]+`)

// IDFor makes an id of a name that may be any text.
func IDFor(name string) string { return strings.Trim(notOfID().ReplaceAllString(name, "-"), "._-") }

func (c *Config) pluginsDir() string {
	dir, _ := home.Resolve(c.BaseDir, cmp.Or(strings.TrimSpace(c.Plugins.Dir), home.Dir(c.BaseDir).Plugins()))
	return dir
}

// addWorkspace takes the plugins that the agent can write. A project may keep
// other things in folders of these names, so what no format can name is passed over.
func (d *discovery) addWorkspace(workspace string) {
	for _, name := range []string{"extensions", "hooks"} {
		root := filepath.Join(workspace, name)
		if info, err := os.Lstat(root); err == nil && !info.IsDir() {
			continue
		}
		d.roots = append(d.roots, root)
		entries, _ := os.ReadDir(root) // Most workspaces have neither.
		for _, entry := range entries[:min(len(entries), maxInWorkspace)] {
			path := filepath.Join(root, entry.Name())
			// Behind a link that leads out, a plugin would not be seen as the agent's.
			if isPassedOver(entry.Name()) || !home.Contains(workspace, home.RealPath(path)) {
				continue
			}
			if entry.IsDir() {
				d.roots = append(d.roots, path) // Its manifest may be still to come.
			}
			if name == "hooks" && !hasHookFile(path) {
				continue
			}
			if found := d.read(path, OriginWorkspace); found.format != nil {
				d.add(found)
			}
		}
	}
}

func isPassedOver(name string) bool { return strings.HasPrefix(name, ".") || name == "node_modules" }

func hasHookFile(dir string) bool {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return false
	}
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), "HOOK.md") })
}
