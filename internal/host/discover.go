package host

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/internal/install/market"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/plugin"
)

// Origin says how a plugin came to be found.
type Origin string

// The origins, in the order in which they claim an id.
const (
	OriginCompiled Origin = "compiled"
	OriginDeclared Origin = "declared"
	OriginPath     Origin = "path"
	OriginLink     Origin = "link"
	OriginHome     Origin = "home"
	// OriginWorkspace is a workspace's extensions/ or hooks/.
	OriginWorkspace Origin = "workspace"
	// OriginConfig is an entry in the config that no plugin answers to.
	OriginConfig Origin = "config"
)

// validID keeps an id usable as a folder's name and in a URL.
var validID = text.Pattern(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)

// source is a plugin as found, before the config is applied to it.
type source struct {
	Manifest
	origin Origin
	// path is where it was found, and dir is that with links resolved.
	path, dir string
	format    Format
	err       error
	// agents are those whose own it is, if it is any's.
	agents []string
	// placed is true if only the owner can have put it there.
	placed bool

	compiled plugin.Plugin
	bundled  bool
	declared Declared
}

// read asks each format about a path. The id falls back on the folder's name.
func (h *Host) read(path string) source {
	found := source{path: path, dir: path, err: ErrNotThisFormat}
	if dir, err := filepath.EvalSymlinks(path); errors.Is(err, fs.ErrNotExist) {
		found.err = fmt.Errorf("%s does not exist", path)
	} else if err != nil {
		found.err = err
	} else {
		found.dir = dir
	}
	for _, format := range h.options.Formats {
		if !errors.Is(found.err, ErrNotThisFormat) {
			break
		}
		found.format = format
		found.Manifest, found.err = format.Read(found.dir)
	}
	if errors.Is(found.err, ErrNotThisFormat) {
		found.format, found.err = nil, notAPlugin{path, adviceFor(found.dir)}
	}
	if found.err == nil && !validID().MatchString(found.ID) {
		found.err = fmt.Errorf("the id %q must be at most 128 letters, digits, dots, dashes or underscores, and start with a letter or digit", found.ID)
		found.ID = ""
	}
	return found
}

type notAPlugin struct{ path, advice string }

func (e notAPlugin) Error() string { return e.path + " holds no plugin; " + e.advice }

// adviceFor knows the folders that are most often taken for a plugin.
func adviceFor(dir string) string {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	switch {
	case has(skill.File):
		return "it is a skill, for `chela skills install`"
	case slices.ContainsFunc(market.Files, has):
		return "it is a marketplace, so add it to plugin_marketplaces in the config, and install its plugins by name"
	}
	names, _ := fs.Glob(os.DirFS(dir), "*.y*ml")
	if names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, ".test.") }); len(names) == 1 {
		return "if it is a MicroClaw manifest that you mean, name the file, " + filepath.Join(dir, names[0])
	}
	return "a plugin's folder has a manifest such as openclaw.plugin.json"
}

// discovery is one pass over the places where plugins live.
type discovery struct {
	host    *Host
	sources []source
	byID    map[string]int
	byDir   map[string]bool
	// remembered is what was read at each path, for the next pass.
	remembered map[string]source
	// roots are the folders in which new plugins may appear.
	roots []string
}

// discover lists every plugin, each id once. It reads again only the manifests of folders that changed.
func (h *Host) discover(cfg *Config) *discovery {
	d := &discovery{host: h, byID: map[string]int{}, byDir: map[string]bool{}, remembered: map[string]source{}}
	for i, compiled := range slices.Concat(h.options.Bundled, h.options.Compiled) {
		manifest := Manifest{ID: compiled.ID()}
		if exclusive, ok := compiled.(interface{ Kind() string }); ok {
			manifest.Kind = exclusive.Kind()
		}
		if connector, ok := compiled.(plugin.Connector); ok {
			manifest.Channels = []string{connector.Channel()}
		}
		d.add(source{Manifest: manifest, origin: OriginCompiled, compiled: compiled, bundled: i < len(h.options.Bundled)})
	}
	for _, declared := range cfg.Declared {
		d.add(declared.source())
	}
	for _, written := range cfg.Plugins.Load.Paths {
		d.addLoadPath(cfg.BaseDir, written)
	}
	for _, id := range slices.Sorted(maps.Keys(cfg.Plugins.Links)) {
		path, _ := home.Resolve(cfg.BaseDir, cfg.Plugins.Links[id])
		found := d.read(path, OriginLink)
		if found.err == nil && found.ID != id {
			found.err = fmt.Errorf("its manifest now has the id %q; to accept that, uninstall it and link it again", found.ID)
		} else if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			found.err = fmt.Errorf("%w; put it back, or run `chela plugins uninstall %s`", found.err, id)
		}
		found.ID = id
		d.add(found)
	}
	for _, root := range []string{h.options.Home.Extensions(), cfg.pluginsDir(), h.options.Home.Hooks()} {
		d.addChildren(root, OriginHome)
	}
	for _, workspace := range cfg.Workspaces {
		d.addOwn(workspace, cfg.AgentsIn[workspace])
		d.addWorkspace(workspace)
	}
	for _, id := range slices.Sorted(maps.Keys(cfg.Plugins.Entries)) {
		if _, found := d.byID[id]; !found && !isLeftover(cfg.Plugins.Entries[id]) {
			d.add(source{Manifest: Manifest{ID: id}, origin: OriginConfig,
				err: fmt.Errorf("plugins.entries.%s names a plugin that is not installed; install it, or run `chela plugins uninstall %s`", id, id)})
		}
	}
	return d
}

// isLeftover reports whether an entry asks for nothing, as the CLI's do once their plugin is gone.
func isLeftover(entry any) bool {
	keys, isTree := entry.(config.Tree)
	asked := config.Without(config.Without(keys, "consent"), "revoked")
	return isTree && len(keys) > 0 && (len(asked) == 0 || len(asked) == 1 && asked["enabled"] == false)
}

// addLoadPath takes a plugin, a file in a plugin's folder, or a folder of plugins.
func (d *discovery) addLoadPath(base, written string) {
	path, _ := home.Resolve(base, strings.TrimSpace(written))
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		// It is a plugin of its own only to a format that has no code for an engine.
		if lone := d.host.read(path); lone.format == nil || lone.Engine != "" {
			path = filepath.Dir(path)
		}
	}
	found := d.read(path, OriginPath)
	if _, isFolderOfPlugins := errors.AsType[notAPlugin](found.err); isFolderOfPlugins {
		d.addChildren(found.dir, OriginPath)
		return
	}
	if found.err != nil && found.format == nil {
		found.err = fmt.Errorf("plugins.load.paths: %w", found.err)
	}
	d.add(found)
}

func (d *discovery) addChildren(root string, origin Origin) {
	d.roots = append(d.roots, root)
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.add(source{Manifest: Manifest{ID: filepath.Base(root)}, origin: OriginConfig, err: err})
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return isPassedOver(entry.Name()) })
	children, cores := make([]source, len(entries)), runtime.GOMAXPROCS(0)
	var readers sync.WaitGroup
	for first := range min(len(entries), cores) {
		readers.Go(func() {
			for i := first; i < len(entries); i += cores {
				children[i] = d.look(filepath.Join(root, entries[i].Name()), origin)
			}
		})
	}
	readers.Wait()
	d.sources = slices.Grow(d.sources, len(children))
	for i, found := range children {
		d.remembered[found.path] = found
		if _, isStray := errors.AsType[notAPlugin](found.err); !isStray || !entries[i].Type().IsRegular() {
			d.add(found)
		}
	}
}

func (d *discovery) read(path string, origin Origin) source {
	d.remembered[path] = d.look(path, origin)
	return d.remembered[path]
}

// look changes nothing, so that several can run at once.
func (d *discovery) look(path string, origin Origin) source {
	earlier, known := d.host.sources[path]
	found := earlier
	if !known || found.err != nil || d.host.changed.touches(earlier) {
		found = d.host.read(path)
	}
	if found.ID == "" {
		// A manifest that is broken for a moment must not turn its plugin into another.
		found.ID = earlier.ID
	}
	if found.ID == "" {
		found.ID = filepath.Base(path)
	}
	found.origin, found.placed = origin, origin == OriginHome || origin == OriginPath
	return found
}

func (d *discovery) add(found source) {
	if found.dir != "" && d.byDir[found.dir] {
		return
	}
	d.byDir[found.dir] = true
	i, taken := d.byID[found.ID]
	if !taken {
		d.byID[found.ID] = len(d.sources)
		d.sources = append(d.sources, found)
		return
	}
	kept := &d.sources[i]
	isImpostor := kept.origin == found.origin && d.host.holds(found)
	if isImpostor || kept.format == nil && kept.compiled == nil && found.err == nil && found.origin != OriginWorkspace {
		*kept, found = found, *kept
	}
	kept.Warnings = append(slices.Clone(kept.Warnings), fmt.Sprintf("%s has the same id, and is not loaded", found.path))
}
