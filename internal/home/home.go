// Package home knows where Chela keeps its state.
package home

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A running gateway has these files in the state folder.
const (
	LockFile    = "gateway.lock"
	ContactFile = "gateway.json"
)

// Dir is the state folder, as an absolute path.
type Dir string

// Find returns $CHELA_HOME, or else ~/.chela.
func Find() (Dir, error) {
	path := strings.TrimSpace(os.Getenv("CHELA_HOME"))
	if path == "" {
		path = "~/.chela"
	}
	path, err := Resolve(".", path)
	if info, statErr := os.Stat(path); statErr == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder", path)
	}
	if err != nil {
		return "", fmt.Errorf("%w; set CHELA_HOME to the folder that Chela should use", err)
	}
	return Dir(path), nil
}

// Resolve makes a path that a person wrote absolute: "~" is their home, and a
// relative path starts at base.
func Resolve(base, path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		userHome, err := os.UserHomeDir()
		return filepath.Join(userHome, rest), err
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	return filepath.Abs(filepath.Join(base, path))
}

// Contains reports whether path is dir or lies below it, going by the names alone.
func Contains(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// IsFile reports whether a path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// IsFolder reports whether a path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// RealPath resolves the links in as much of a path as exists.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(RealPath(parent), filepath.Base(path))
	}
	return path
}

// CheckWorkspace refuses a folder in which an agent could read or change Chela's own files.
func (d Dir) CheckWorkspace(workspace, configFile string) error {
	own := append(d.PluginRoots(), filepath.Dir(d.Log()), filepath.Dir(d.Database()), d.Cache(), d.Homes(), d.Trash(), d.SOPs(), d.Skills(), configFile)
	for _, path := range own {
		if Contains(RealPath(workspace), RealPath(path)) || Contains(RealPath(path), RealPath(workspace)) {
			return fmt.Errorf("the workspace %s overlaps %s, which an agent must not reach; give it a folder of its own", workspace, path)
		}
	}
	return nil
}

// Create makes the folders that are always there, for their owner alone.
func (d Dir) Create() error {
	for _, dir := range append(d.PluginRoots(), filepath.Dir(d.Log()), filepath.Dir(d.Database()), d.Cache()) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return fmt.Errorf("%w; set CHELA_HOME to a folder that you can write", err)
		}
	}
	return nil
}

// Path names something in the state folder.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Config is the config file, unless another is named.
func (d Dir) Config() string { return d.Path("chela.json") }

// Database is the SQLite file. It has a folder to itself, or each commit would wake the config file's watcher.
func (d Dir) Database() string { return d.Path("data", "chela.db") }

// Token holds the generated gateway token.
func (d Dir) Token() string { return d.Path("token") }

// Log is the current log file.
func (d Dir) Log() string { return d.Path("logs", "gateway.log") }

// Cache holds only what can be made again.
func (d Dir) Cache() string { return d.Path("cache") }

// VaultKey holds the key that the secrets are sealed with.
func (d Dir) VaultKey() string { return d.Path("vault.key") }

// Homes has each plugin's private folder.
func (d Dir) Homes() string { return d.Path("homes") }

// Trash keeps the last folder of each plugin that was uninstalled or replaced.
func (d Dir) Trash() string { return d.Path("trash") }

// SOPs has the owner's procedures.
func (d Dir) SOPs() string { return d.Path("sops") }

// Extensions is where plugins are installed.
func (d Dir) Extensions() string { return d.Path("extensions") }

// Skills is where skills are installed.
func (d Dir) Skills() string { return d.Path("skills") }

// Plugins is the usual place for a plugin that is one file.
func (d Dir) Plugins() string { return d.Path("plugins") }

// Hooks is the usual place for a hook folder.
func (d Dir) Hooks() string { return d.Path("hooks") }

// PluginRoots are the folders that a plugin may be dropped into.
func (d Dir) PluginRoots() []string { return []string{d.Extensions(), d.Plugins(), d.Hooks()} }

// WriteFile replaces a private file in one step, so that no reader sees half of it.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".writing-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
