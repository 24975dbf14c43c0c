package bundler

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/chela-gateway/chela/internal/js/engine"
	"github.com/chela-gateway/chela/internal/js/guest"
)

const mainFile = "scripts.ts"

// notScripts are the main script's own files, and the folders of what plugins' bundles and Node take.
var notScripts = []string{mainFile, "native.ts", "modules", "onnode"}

// buildGuest makes the main script, and a script of each other file, which that loads on need.
func buildGuest() (Output, error) {
	options := api.BuildOptions{
		EntryPointsAdvanced: []api.EntryPoint{{InputPath: guestScheme + mainFile, OutputPath: engine.MainScript}},
		Outdir:              "guest", // Never written.
		Bundle:              true,
		Format:              api.FormatIIFE,
		Target:              api.ES2022,
		MinifyWhitespace:    true,
		MinifySyntax:        true,
		Banner:              map[string]string{"js": `"use strict";`},
		Plugins:             []api.Plugin{guestFiles},
	}
	sources := map[string]string{}
	if err := buildScripts(options, sources); err != nil {
		return Output{}, err
	}

	options.EntryPointsAdvanced = nil
	err := fs.WalkDir(guest.Source, ".", func(name string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(name, "/")
		if err == nil && !entry.IsDir() && !slices.Contains(notScripts, top) && !strings.HasSuffix(name, ".d.ts") {
			options.EntryPointsAdvanced = append(options.EntryPointsAdvanced, api.EntryPoint{InputPath: guestScheme + name, OutputPath: name})
		}
		return err
	})
	if err != nil {
		return Output{}, err
	}
	options.Format, options.Plugins = api.FormatCommonJS, []api.Plugin{leaveImports, guestFiles}
	options.Banner, options.Footer = map[string]string{"js": `(function (module, require) {"use strict";`}, map[string]string{"js": "})"}
	if err := buildScripts(options, sources); err != nil {
		return Output{}, err
	}
	bytecode, err := engine.Compile(sources)
	return Output{Code: bytecode}, err
}

// buildScripts adds each entry point's script to sources, under its output path.
func buildScripts(options api.BuildOptions, sources map[string]string) error {
	result := api.Build(options)
	if len(result.Errors) > 0 {
		return report(result.Errors)
	}
	for _, file := range result.OutputFiles {
		full := filepath.ToSlash(file.Path)
		name := full[strings.LastIndex(full, "/guest/")+len("/guest/"):]
		sources[strings.TrimSuffix(name, ".js")] = string(file.Contents)
	}
	return nil
}

// leaveImports turns each import into a require of the file's path in the guest.
var leaveImports = api.Plugin{Name: "apart", Setup: func(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: `^\.`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: path.Join(path.Dir(args.Importer), args.Path), External: true}, nil
	})
}}
