package bundler

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/chela-gateway/chela/internal/js/engine"
)

// adaptToNode makes the bundle a CommonJS module that exports an async function. So it has Node's own
// require and import(), and may still await at its top. The other end is guest/onnode/bundle.ts.
func adaptToNode(options *api.BuildOptions) {
	options.Conditions = []string{"node"}
	options.Banner = map[string]string{"js": `module.exports = (__chela, {setTimeout, setInterval}) => (async () => {"use strict";`}
	options.Footer = map[string]string{"js": "})();\n//# sourceURL=" + engine.BundleName}
}

// Preload is the engine with which a request asks for the script that Node programs other than plugins get.
const Preload = "preload"

// buildForNode makes one script of the guest's. The main one is wrapped as the function that guest/onnode/boot.cjs calls.
func buildForNode(entry, before, after string) (Output, error) {
	sources := map[string]string{}
	err := buildScripts(api.BuildOptions{
		EntryPointsAdvanced: []api.EntryPoint{{InputPath: guestScheme + entry, OutputPath: engine.MainScript}},
		Outdir:              "guest", // Never written.
		Bundle:              true,
		Format:              api.FormatCommonJS,
		Platform:            api.PlatformNode,
		Target:              api.ES2022,
		Banner:              map[string]string{"js": before},
		Footer:              map[string]string{"js": after},
		Plugins:             []api.Plugin{guestFiles},
	}, sources)
	return Output{Code: []byte(sources[engine.MainScript])}, err
}

// nodeModule resolves one of Node's modules that the embedded engine lacks.
func (r *importRules) nodeModule(args api.OnResolveArgs) (api.OnResolveResult, error) {
	if args.Kind == api.ResolveJSImportStatement {
		r.noteNeed(args, fmt.Sprintf("imports %q", args.Path))
	}
	switch {
	case r.engine != Node:
		return r.missing(args, fmt.Sprintf("%q is a Node module, which Chela's JavaScript engine does not provide", args.Path))
	case args.Kind == api.ResolveJSRequireCall: // It stays in its place, which tells whether it is optional.
		return api.OnResolveResult{Path: args.Path, External: true}, nil
	}
	return api.OnResolveResult{Path: strings.TrimPrefix(args.Path, "node:"), Namespace: builtinNamespace}, nil
}

// addOn resolves native code, or a package that has some. Such a package finds its binary by
// where its own files lie, so it is left out of the bundle for Node to load.
func (r *importRules) addOn(args api.OnResolveArgs, file string) (api.OnResolveResult, error) {
	if args.Kind != api.ResolveJSDynamicImport {
		r.noteNeed(args, fmt.Sprintf("loads the native add-on %q", args.Path))
	}
	if r.engine != Node {
		return r.missing(args, fmt.Sprintf("%q is a native add-on, which Chela's JavaScript engine cannot load", args.Path))
	}
	return api.OnResolveResult{Path: file, Namespace: unbundledNamespace}, nil
}

func (r *importRules) noteNeed(args api.OnResolveArgs, what string) {
	file, _ := filepath.Rel(r.root, args.Importer)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.nodeNeeds = append(r.nodeNeeds, nodeNeed{filepath.ToSlash(file), what})
}

// addOnLoaders are the packages by which others find or fetch their native code.
var addOnLoaders = []string{"bindings", "node-addon-api", "node-gyp-build", "prebuild-install", "@neon-rs/load", "@mapbox/node-pre-gyp"}

// hasAddOn reports whether an import, which led to file, is of native code or of a package that declares some.
func (r *importRules) hasAddOn(file, specifier string) bool {
	if filepath.Ext(file) == ".node" {
		return true
	}
	data, err := ReadSource(r.root, filepath.Join(packageFolder(file[len(r.root)+1:], specifier), "package.json"))
	var manifest struct {
		Gypfile            bool
		Napi, Neon, Binary json.RawMessage
		Dependencies       map[string]string
		// A package for each system, as in "x-linux-x64-gnu", holds a binary.
		OptionalDependencies map[string]string
	}
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		return false
	}
	for name := range manifest.OptionalDependencies {
		if strings.Contains(name, "linux-x64") {
			return true
		}
	}
	return manifest.Gypfile || manifest.Napi != nil || manifest.Neon != nil || manifest.Binary != nil ||
		slices.ContainsFunc(addOnLoaders, func(name string) bool { return manifest.Dependencies[name] != "" })
}

// packageFolder gives the folder in node_modules that a specifier names, on the way to file.
func packageFolder(file, specifier string) string {
	names := strings.Split(specifier, "/")
	if strings.HasPrefix(specifier, "@") && len(names) > 1 {
		names[0] += "/" + names[1]
	}
	folder := filepath.Join("node_modules", names[0]) + string(os.PathSeparator)
	return file[:max(strings.LastIndex(file, folder), 0)] + folder
}
