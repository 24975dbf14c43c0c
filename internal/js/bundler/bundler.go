// Package bundler is the child process that turns a plugin's sources into one
// script. It runs apart from the gateway because esbuild keeps its memory.
package bundler

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/chela-gateway/chela/internal/grant"
)

// The engines.
const (
	Embedded = "embedded"
	Node     = "node"
)

// Request asks for a plugin's bundle or, with no Root, for the compiled guest.
type Request struct {
	// Root is the plugin's folder, with links resolved. Nothing outside it is read.
	Root string
	// Entries are absolute paths.
	Entries []string
	// Script asks for the one entry as a plain script.
	Script bool
	// Engine is the one to build for. If it is empty, a plugin's imports decide.
	Engine string
}

// Output is the answer to a [Request].
type Output struct {
	// Engine is the one that it was built for. NodeNeed, if the plugin's imports chose Node, is the first that did.
	Engine, NodeNeed string
	// Code gives each entry's exports: as an ES module's default export, or for Node as node.go says.
	Code      []byte
	SourceMap []byte
	// Inputs has the SHA-256 of each file that was read, by path from the root.
	Inputs   map[string]string
	Needs    grant.Set
	Warnings []string
	Error    string
}

// maxProblems is how many errors are reported; one mistake tends to cause the rest.
const maxProblems = 5

// Main answers one request from stdin.
func Main() error {
	var request Request
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return err
	}
	output, err := Build(request)
	if err != nil {
		output.Error = err.Error()
	}
	return json.NewEncoder(os.Stdout).Encode(output)
}

// Build answers a request in this process.
func Build(request Request) (Output, error) {
	switch {
	case request.Root == "" && request.Engine == Node:
		return buildForNode("onnode/main.ts", `(function (require, bootText) {"use strict";`, "})")
	case request.Engine == Preload:
		return buildForNode("onnode/preload.ts", "", "")
	case request.Root == "":
		return buildGuest()
	case request.Script:
		return buildScript(request)
	case request.Engine == "":
		return buildForEither(request)
	}
	return buildPlugin(request, &importRules{root: request.Root, engine: request.Engine})
}

// buildPlugin also gives the rules by which it resolved imports, with what they noted.
func buildPlugin(request Request, imports *importRules) (Output, error) {
	engine := imports.engine
	files := &pluginFiles{root: request.Root, engine: engine, inputs: map[string]string{}}
	options := api.BuildOptions{
		Stdin:          &api.StdinOptions{Contents: listEntries(request.Entries, engine), ResolveDir: request.Root},
		AbsWorkingDir:  request.Root,
		Outfile:        filepath.Join(request.Root, "bundle.js"), // Never written; it anchors the map's paths.
		Bundle:         true,
		Format:         api.FormatESModule,
		Platform:       api.PlatformNeutral,
		MainFields:     []string{"main", "module"},
		Target:         api.ES2024,
		Sourcemap:      api.SourceMapExternal,
		SourcesContent: api.SourcesContentExclude,
		LegalComments:  api.LegalCommentsNone,
		// A fixed tsconfig keeps esbuild from following one out of the folder.
		TsconfigRaw: `{"compilerOptions": {"experimentalDecorators": true}}`,
		Define:      definesFor(engine),
		Plugins:     []api.Plugin{guestFiles, imports.plugin(), files.plugin()},
	}
	if engine == Node {
		adaptToNode(&options)
	} else { // Code that was bundled before looks for a require to reach Node's modules by.
		options.Banner = map[string]string{"js": fmt.Sprintf("var require = __chela.requireIn(%s);", quote(request.Root))}
	}
	result := api.Build(options)
	if len(result.Errors) > 0 {
		return Output{}, report(result.Errors)
	}
	output := Output{Engine: engine, Inputs: files.inputs, Warnings: imports.sortedWarnings()}
	for _, file := range result.OutputFiles {
		if strings.HasSuffix(file.Path, ".js.map") {
			output.SourceMap = file.Contents
		} else if strings.HasSuffix(file.Path, ".js") {
			output.Code, output.Needs = file.Contents, needsOf(string(file.Contents))
		}
	}
	return output, nil
}

func listEntries(entries []string, engine string) string {
	var imports, names strings.Builder
	for i, entry := range entries {
		fmt.Fprintf(&imports, "import * as entry%d from %s;\n", i, quote(entry))
		fmt.Fprintf(&names, "entry%d, ", i)
	}
	if engine == Node {
		return imports.String() + "__chela.entries = [" + names.String() + "];\n"
	}
	return imports.String() + "export default [" + names.String() + "];\n"
}

// quote makes a JavaScript string literal.
func quote(s string) string {
	literal, _ := json.Marshal(s)
	return string(literal)
}

func report(messages []api.Message) error {
	var problems []error
	for _, message := range messages[:min(len(messages), maxProblems)] {
		where := ""
		if at := message.Location; at != nil && at.File != "<stdin>" {
			where = fmt.Sprintf("%s:%d:%d: ", at.File, at.Line, at.Column+1)
			// esbuild reads package.json and tsconfig.json itself, as UTF-8.
			if strings.HasPrefix(at.LineText, "\xff\xfe") || strings.HasPrefix(at.LineText, "\xfe\xff") {
				message.Text = "it is saved as UTF-16; save it as UTF-8"
			}
		}
		problems = append(problems, errors.New(where+message.Text))
	}
	if more := len(messages) - maxProblems; more > 0 {
		problems = append(problems, fmt.Errorf("and %d more", more))
	}
	return errors.Join(problems...)
}
