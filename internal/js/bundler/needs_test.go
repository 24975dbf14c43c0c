package bundler

import (
	"testing"

	"github.com/chela-gateway/chela/internal/grant"
)

func TestAControlPortIsNeededOnlyIfThePluginItselfNamesIt(t *testing.T) {
	const docker = "http://127.0.0.1:2375"
	need, _ := grant.ForURL(docker)
	for file, want := range map[string]bool{"index.js": true, "node_modules/sdk/index.js": false} {
		if got := needsOf("// " + file + "\nfetch(" + quote(docker) + ");\n").Has(need); got != want {
			t.Errorf("named in %s, it is needed: %v", file, got)
		}
	}
}

func TestASignCountsOnlyAsAWholeWord(t *testing.T) {
	for code, want := range map[string]bool{"fetch(a)": true, "prefetch(a)": false, "prefetch(fetch)": true, "fetched": false, `__require2("node:net")`: true} {
		if got := needsOf("// index.js\n" + code + "\n").Has(grant.Net); got != want {
			t.Errorf("%s needs the network: %v", code, got)
		}
	}
}
