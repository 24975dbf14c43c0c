package openclaw

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
)

var (
	sourceExtensions = []string{".ts", ".js", ".mjs", ".cjs", ".mts", ".cts"}
	buildFolders     = []string{"dist", "build", "lib", "out"}

	errNoEntry = errors.New(`it has no entry file; add index.ts, or name one in package.json: "openclaw": { "extensions": ["./src/index.ts"] }`)
)

// packageFile is package.json.
type packageFile struct {
	Version     string     `json:"version"`
	Description string     `json:"description"`
	Main        string     `json:"main"`
	OpenClaw    entryLists `json:"openclaw"`
	Clawdbot    entryLists `json:"clawdbot"`
	Moltbot     entryLists `json:"moltbot"`
}

type entryLists struct {
	Extensions []string `json:"extensions"`
	// RuntimeExtensions are the built forms of Extensions, in the same order.
	RuntimeExtensions []string `json:"runtimeExtensions"`
}

func readPackage(dir string) (pkg packageFile, err error) {
	if err = decodeFile(filepath.Join(dir, "package.json"), &pkg); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return pkg, err
}

// entries finds the files that the plugin's code starts from.
func (pkg packageFile) entries(dir string) ([]string, error) {
	for _, lists := range []entryLists{pkg.OpenClaw, pkg.Clawdbot, pkg.Moltbot} {
		if len(lists.Extensions)+len(lists.RuntimeExtensions) > 0 {
			return lists.find(dir)
		}
	}
	if entry := findEntry(dir, "index", pkg.Main); entry != "" {
		return []string{entry}, nil
	}
	return nil, errNoEntry
}

func (lists entryLists) find(dir string) (entries []string, err error) {
	for i := range max(len(lists.Extensions), len(lists.RuntimeExtensions)) {
		var names []string
		for _, list := range [][]string{lists.RuntimeExtensions, lists.Extensions} {
			if i < len(list) {
				names = append(names, strings.TrimSpace(list[i]))
			}
		}
		for _, name := range names {
			if !filepath.IsLocal(name) {
				return nil, fmt.Errorf("package.json names the entry %q, which is outside the plugin's folder", name)
			}
		}
		entry := findEntry(dir, names...)
		if entry == "" {
			return nil, fmt.Errorf("package.json names the entry %q, but there is no such file in %s; build the plugin, or correct the name", names[0], dir)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// findEntry takes the first name that is a file. Failing that it looks for the
// source or the built form of one, as packages often ship only the other.
func findEntry(dir string, names ...string) string {
	names = slices.DeleteFunc(names, func(name string) bool { return !filepath.IsLocal(name) })
	candidates := slices.Clone(names)
	for _, name := range names {
		stem := strings.TrimSuffix(path.Clean(name), path.Ext(name))
		stems := []string{stem, stem + "/index", "dist/" + strings.TrimPrefix(stem, "src/")}
		if folder, rest, nested := strings.Cut(stem, "/"); nested && slices.Contains(buildFolders, folder) {
			stems = []string{stem, "src/" + rest, rest}
		}
		for _, stem := range stems {
			for _, extension := range sourceExtensions {
				candidates = append(candidates, stem+extension)
			}
		}
	}
	for _, candidate := range candidates {
		file := filepath.Join(dir, candidate)
		if home.IsFile(file) {
			return file
		}
	}
	return ""
}
