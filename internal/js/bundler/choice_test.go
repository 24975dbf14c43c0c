package bundler

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/home"
)

func TestABuildForNodeLacksNothingThatTheTryPassedOver(t *testing.T) {
	root := home.RealPath(t.TempDir())
	for name, source := range map[string]string{
		"index.js":                    `import "node:net"; import "first"; export default {};`,
		"node_modules/first/index.js": `import "last";`,
		"node_modules/last/index.js":  `console.log("the last package");`,
	} {
		if err := home.WriteFile(filepath.Join(root, name), []byte(source)); err != nil {
			t.Fatal(err)
		}
	}
	output, err := Build(Request{Root: root, Entries: []string{filepath.Join(root, "index.js")}})
	if err != nil || output.NodeNeed != `index.js imports "node:net"` || !strings.Contains(string(output.Code), "the last package") {
		t.Errorf("for %q: %v\n%s", output.NodeNeed, err, output.Code)
	}
}
