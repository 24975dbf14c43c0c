package bundler

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A nodeNeed is something in a file that only Node can do.
type nodeNeed struct{ file, what string }

// buildForEither builds for the embedded engine, unless the plugin needs Node.
func buildForEither(request Request) (Output, error) {
	try := &importRules{root: request.Root, engine: Embedded, trying: true}
	embedded, err := buildPlugin(request, try)
	if len(try.nodeNeeds)+len(try.warnings) == 0 && len(nodeNeedsIn(string(embedded.Code))) == 0 {
		return embedded, err
	}
	// Only the bundle for Node has the files that Node would load, and each require() in its place.
	imports := &importRules{root: request.Root, engine: Node}
	node, nodeErr := buildPlugin(request, imports)
	needs := slices.Concat(imports.nodeNeeds, nodeNeedsIn(string(node.Code)))
	if len(needs) == 0 && try.gaveUp() {
		return buildPlugin(request, &importRules{root: request.Root, engine: Embedded})
	} else if len(needs) == 0 {
		return embedded, err
	}
	first := slices.MinFunc(needs, func(a, b nodeNeed) int { // The nearer to the plugin's own code, the more telling.
		return cmp.Or(strings.Count(a.file, "node_modules")-strings.Count(b.file, "node_modules"), cmp.Compare(a.file, b.file), cmp.Compare(a.what, b.what))
	})
	node.NodeNeed = first.file + " " + first.what
	return node, nodeErr
}

// These read esbuild's output, which has one layout whatever the source's was. There a real require()
// has a longer name, so one in a string does not match.
var (
	callOfName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w$]+)\)?\("([\w:/.@-]+)"\)`) })
	// A package that was bundled before has its own require, under any name.
	requireAlias = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w$]+) = [^=;]*createRequire\d*\)?\(`) })
	requireName  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(__require\d*|require\d+)$`) })
	globalUse    = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`new globalThis\.(WebSocket)\(|globalThis\.(WebAssembly)\.(?:compile|instantiate|Module)`)
	})
)

// nodeNeedsIn finds the globals and the calls of require that need Node. A require in a try is optional,
// and so is a global in a file that checks for it.
func nodeNeedsIn(code string) (needs []nodeNeed) {
	var file string
	var aliases, checked []string
	lines := strings.Split(code, "\n")
	for i, line := range lines {
		if heading, ok := strings.CutPrefix(line, "// "); ok {
			file, checked = heading, nil
		}
		if strings.Contains(line, "createRequire") {
			if alias := requireAlias().FindStringSubmatch(line); alias != nil {
				aliases = append(aliases, alias[1])
			}
		}
		if what := lackingRequire(line, aliases); what != "" && !isInTry(lines[:i+1]) {
			needs = append(needs, nodeNeed{file, what})
		}
		if _, name, ok := strings.Cut(line, "typeof globalThis.Web"); ok {
			checked = append(checked, "Web"+name)
		}
		if name := lackingGlobal(line); name != "" && !slices.ContainsFunc(checked, func(check string) bool { return strings.HasPrefix(check, name) }) {
			needs = append(needs, nodeNeed{file, "uses " + name})
		}
	}
	return needs
}

func lackingRequire(line string, aliases []string) string {
	if !strings.Contains(line, `("`) {
		return ""
	}
	for _, call := range callOfName().FindAllStringSubmatch(line, -1) {
		switch function, name := call[1], call[2]; {
		case !slices.Contains(aliases, function) && !requireName().MatchString(function):
		case strings.HasSuffix(name, ".node"):
			return fmt.Sprintf("loads the native add-on %q", name)
		case nodeBuiltin().MatchString(name) && !slices.Contains(provided, strings.TrimPrefix(name, "node:")):
			return fmt.Sprintf("requires %q", name)
		}
	}
	return ""
}

func lackingGlobal(line string) string {
	if !strings.Contains(line, "globalThis.Web") {
		return ""
	}
	if use := globalUse().FindStringSubmatch(line); use != nil {
		return use[1] + use[2]
	}
	return ""
}

// isInTry reports whether a try block holds the last line, going by indentation.
func isInTry(lines []string) bool {
	depth := len(lines[len(lines)-1])
	for _, line := range slices.Backward(lines) {
		code := strings.TrimLeft(line, " ")
		if indent := len(line) - len(code); code != "" && indent < depth {
			if depth = indent; code == "try {" || depth == 0 {
				return code == "try {"
			}
		}
	}
	return false
}
