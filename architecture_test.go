package chela

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// importRules are those of docs/architecture.md. A package that matches from may not
// depend, by any path, on one that matches on, unless that matches except.
var importRules = []struct{ why, from, on, except string }{
	{"the SDK brings none of the gateway with it", `^plugin$`, `.`, `^internal/(remote/protocol|rpc|text)$`},
	{"the loop knows no store, loader or server", `^internal/agent$`, `.`, `^(plugin|internal/(remote/protocol|rpc|text|toolbox|trace))$`},
	{"past its loader, nothing knows a format", `^internal/(host|hook|session|automation/.*|guard/.*|node|mcp/mcpserver)$`, `^internal/(format|js)(/|$)`, ``},
	{"the host knows no conversation and no face", `^internal/host$`, `^internal/(session|agent|llm|api|api/.*)$`, ``},
	{"only the command line starts a gateway", `^(internal|builtin|plugin)`, `^internal/(gateway|cli)$`, ``},
	{"the config knows no setting", `^internal/config$`, `.`, `^internal/(text|watch)$`},
	{"containment depends on nothing that it contains", `^internal/(sandbox|egress|grant)$`, `.`, `^internal/(sandbox|sandbox/seccomp|egress|home|text|footprint)$`},
	{"these built-in plugins prove the SDK", `^builtin/(eventlog|files|shell|web|telegram|discord|slack|irc)$`, `^internal/(host|session|store|config|gateway|api)$`, ``},
	{"the smallest helpers stand alone", `^internal/(text|watch|isolate|pause|home|version|footprint)$`, `.`, ``},
	{"no test's helper is in the program", `^cmd/chela$`, `test$`, ``},
}

func TestImportRules(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	const module = "github.com/chela-gateway/chela/"
	for _, rule := range importRules {
		from, on, covered := regexp.MustCompile(rule.from), regexp.MustCompile(rule.on), false
		for line := range strings.Lines(string(listing)) {
			paths := strings.Fields(line)
			importer := strings.TrimPrefix(paths[0], module)
			if !from.MatchString(importer) || importer == "internal/cli" {
				continue
			}
			covered = true
			for _, path := range paths[1:] {
				dependency, isOurs := strings.CutPrefix(path, module)
				if isOurs && on.MatchString(dependency) && (rule.except == "" || !regexp.MustCompile(rule.except).MatchString(dependency)) {
					t.Errorf("%s depends on %s, but %s", importer, dependency, rule.why)
				}
			}
		}
		if !covered {
			t.Errorf("no package matches %s", rule.from)
		}
	}
}

func TestEveryPackageIsInTheArchitecture(t *testing.T) {
	page, err := os.ReadFile("docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	folders, err := os.ReadDir("internal")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		if !regexp.MustCompile("(?m)^\\| [^|]*`" + folder.Name() + "[`/]").Match(page) {
			t.Errorf("the table of packages lacks internal/%s", folder.Name())
		}
	}
}
