package api

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/text"
)

var (
	// namedFile matches a file's name and its line, if that follows as compilers or Python put it.
	namedFile = text.Pattern(`([^\s"'(]+\.\w+)(?::(\d+)(?::\d+)?|", line (\d+))?(: )?`)
	// subject matches what a message says that it is about.
	subject     = text.Pattern(`^(?:tool|command|context provider|provider|the MCP server|a hook on) /?([\w.-]+)|^(?:the|its) (?:\w+ ){0,3}?(id|command)\b|"([^"\n]+)"`)
	schemaFault = text.Pattern(`^the manifest's configSchema .*?: schema(\S*)`)
)

// place starts a message with a file and a line: those that it names, or else where its subject is first written.
func (f pluginFiles) place(message string) string {
	candidates := f.candidates()
	named := namedFile().FindAllStringSubmatch(message, -1)
	if strings.Contains(message, `", line `) {
		slices.Reverse(named) // Python's innermost frame is its last.
	}
	for _, match := range named {
		if file, line := f.find(match[1]), match[2]+match[3]; file != "" && line != "" {
			return fmt.Sprintf("%s:%s: %s", file, line, withoutPlace(message, match))
		}
	}
	if i := slices.IndexFunc(named, func(match []string) bool { return f.find(match[1]) != "" }); i >= 0 {
		candidates, message = []string{f.find(named[i][1])}, withoutPlace(message, named[i])
	}
	if match := schemaFault().FindStringSubmatch(message); match != nil {
		return config.LinesOf(f.manifest).At("configSchema"+match[1]) + ": " + message
	}
	for _, file := range candidates {
		if placed := config.LinesOf(file).Place(message); placed != file+": "+message {
			return placed
		}
	}
	for _, match := range subject().FindAllStringSubmatch(message, -1) {
		for _, file := range candidates {
			if line := lineWith(file, match[1]+match[3], match[2]); line > 0 {
				return fmt.Sprintf("%s:%d: %s", file, line, message)
			}
		}
	}
	for _, match := range named { // A file that is missing is at fault where it is named.
		if line := lineWith(f.manifest, filepath.Base(match[1]), ""); line > 0 && f.find(match[1]) == "" {
			return fmt.Sprintf("%s:%d: %s", f.manifest, line, message)
		}
	}
	if len(candidates) == 0 {
		return message
	}
	return candidates[0] + ":1: " + message
}

// candidates are the files that declare a plugin's parts, the likeliest first.
func (f pluginFiles) candidates() []string {
	files := append(slices.Clone(f.code), f.manifest, f.find("hooks/hooks.json"), f.find("hooks.json"), f.find(".mcp.json"), f.find("mcp.json"))
	if config.LinesOf(f.manifest).Has("tools") {
		files = slices.Insert(files, 0, f.manifest)
	}
	return slices.DeleteFunc(append(files, f.programSources()...), func(file string) bool { return !home.IsFile(file) })
}

// programSources are the scripts that the manifest's command is given, and the Go files that it may be built from.
func (f pluginFiles) programSources() (files []string) {
	manifest, _ := config.ReadFile(f.manifest)
	command, _ := manifest["command"].([]any)
	if len(command) == 0 {
		return nil
	}
	for _, word := range command[1:] {
		files = append(files, f.find(fmt.Sprint(word)))
	}
	names, _ := fs.Glob(os.DirFS(f.dir), "*.go")
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.go") {
			files = append(files, f.find(name))
		}
	}
	return files
}

func withoutPlace(message string, match []string) string {
	if match[4] == "" {
		return message
	}
	return strings.Replace(message, match[0], "", 1)
}

// lineWith finds a word, or else a key in quotes. It gives 0 if neither is there.
func lineWith(file, word, key string) int {
	if word == "" {
		word = `"` + key + `"`
	}
	data, _ := text.ReadFile(file)
	pattern, err := regexp.Compile(`(?:^|[^\w-])(` + regexp.QuoteMeta(word) + `)(?:[^\w-]|$)`)
	if err != nil {
		return 0
	}
	if at := pattern.FindSubmatchIndex(data); at != nil {
		return strings.Count(string(data[:at[2]]), "\n") + 1
	}
	return 0
}
