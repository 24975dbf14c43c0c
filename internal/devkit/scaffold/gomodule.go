package scaffold

import (
	"fmt"
	"strings"
)

const (
	ourModule = "github.com/chela-gateway/chela"
	sdkFolder = "chela-sdk"
)

// goModule points a plugin's go.mod at a copy of the SDK, so that Go never asks for our module by its path.
func goModule(id string, sdk map[string]string) map[string]string {
	files := map[string]string{}
	var source strings.Builder
	for name, content := range sdk {
		if !strings.HasSuffix(name, "_test.go") {
			files[sdkFolder+"/"+name] = content
			source.WriteString(content)
		}
	}
	var version, libraries string
	for line := range strings.Lines(sdk["go.mod"]) {
		words := strings.Fields(line)
		switch {
		case len(words) == 2 && words[0] == "go":
			version = words[1]
		case len(words) < 2 || !strings.HasPrefix(line, "\t"):
		case strings.Contains(source.String(), `"`+words[0]) || words[0] == "golang.org/x/sys": // That one is fsnotify's.
			libraries += "\t" + words[0] + " " + words[1] + " // indirect\n"
		}
	}
	files[sdkFolder+"/go.mod"] = fmt.Sprintf("module %s\n\ngo %s\n\nrequire (\n%s)\n", ourModule, version, libraries)
	files["go.mod"] = fmt.Sprintf("module plugins.invalid/%s\n\ngo %s\n\nrequire %s v0.0.0\n\n// The SDK is not published, so this is a copy.\nreplace %[3]s => ./%s\n\nrequire (\n%s)\n",
		id, version, ourModule, sdkFolder, libraries)
	files["go.sum"] = sdk["go.sum"]
	delete(files, sdkFolder+"/go.sum")
	return files
}
