package bundler

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/chela-gateway/chela/internal/text"
)

const (
	missingNamespace = "missing"
	// Frames in what starts with the guest's scheme are left out of stack traces.
	builtinNamespace   = guestScheme + "node"
	unbundledNamespace = guestScheme + "unbundled"
)

var (
	nodeBuiltin = text.Pattern(`^node:|^(assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|` +
		`diagnostics_channel|dns|domain|events|fs|http|http2|https|inspector|module|net|os|path|perf_hooks|process|punycode|` +
		`querystring|readline|repl|stream|string_decoder|timers|tls|tty|url|util|v8|vm|wasi|worker_threads|zlib)(/|$)`)

	// provided has the builtins that the guest holds. guest/node/index.ts has the same names.
	provided = strings.Fields(`buffer child_process crypto events fs fs/promises module os path path/posix path/win32
		process readline readline/promises timers timers/promises url util util/types`)

	// fallbacks stand in for packages that plugins expect their host to supply.
	fallbacks = map[string]string{
		"@sinclair/typebox": "modules/typebox.ts",
		"typebox":           "modules/typebox.ts",
	}
)

// importRules decides what the name of a package means.
type importRules struct {
	root, engine string
	// trying stops at the first import that needs Node, since that build will not be used.
	trying bool
	// lookUps has what each name led to from each folder. esbuild keeps nothing between the look-ups that we ask for.
	lookUps sync.Map

	mu       sync.Mutex
	warnings map[string]bool
	// nodeNeeds has the import statements and add-ons that the embedded engine cannot serve.
	nodeNeeds []nodeNeed
}

// askingEsbuild marks our own look-ups, so that they do not come back to us.
type askingEsbuild struct{}

func (r *importRules) plugin() api.Plugin {
	return api.Plugin{Name: "imports", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `^[@\w]`, Namespace: "file"}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if args.PluginData == (askingEsbuild{}) || filepath.IsAbs(args.Path) {
				return api.OnResolveResult{}, nil
			}
			return r.resolve(build, args)
		})
		build.OnResolve(api.OnResolveOptions{Filter: `^\..*\.node$`, Namespace: "file"}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return r.addOn(args, filepath.Join(args.ResolveDir, args.Path))
		})
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: unbundledNamespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{Contents: new(fmt.Sprintf("module.exports = __chela.load(%s);", quote(args.Path)))}, nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: missingNamespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			thrower := fmt.Sprintf(`module.exports = {}; throw Object.assign(new Error(%s), {code: "MODULE_NOT_FOUND"});`, quote(args.Path))
			return api.OnLoadResult{Contents: &thrower}, nil
		})
		// The stand-in is CommonJS, so that no name fails when it is linked.
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: builtinNamespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{Contents: new(fmt.Sprintf("module.exports = __chela.builtin(%s);", quote(args.Path)))}, nil
		})
	}}
}

func (r *importRules) resolve(build api.PluginBuild, args api.OnResolveArgs) (api.OnResolveResult, error) {
	if sdkImport().MatchString(args.Path) {
		return sdkFor(args.Kind), nil
	}
	if name := strings.TrimPrefix(args.Path, "node:"); slices.Contains(provided, name) {
		return api.OnResolveResult{Path: name, Namespace: builtinNamespace}, nil
	}
	if nodeBuiltin().MatchString(args.Path) {
		return r.nodeModule(args)
	}
	if r.gaveUp() {
		return api.OnResolveResult{External: true}, nil
	}
	if found := r.lookUp(build, args); found.isAddOn {
		return r.addOn(args, found.file)
	} else if found.file != "" {
		return api.OnResolveResult{}, nil // esbuild resolves it again, keeping what it knows of the package.
	}
	if fallback, ok := fallbacks[args.Path]; ok {
		return guestFile(fallback), nil
	}
	return r.missing(args, fmt.Sprintf("the package %q is not in the plugin's folder; run `npm install --ignore-scripts` there", args.Path))
}

func (r *importRules) gaveUp() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.trying && len(r.nodeNeeds) > 0
}

// A finding has no file if the package is not in the plugin's folder.
type finding struct {
	file    string
	isAddOn bool
}

func (r *importRules) lookUp(build api.PluginBuild, args api.OnResolveArgs) finding {
	look, _ := r.lookUps.LoadOrStore([3]any{args.Path, args.ResolveDir, args.Kind}, sync.OnceValue(func() finding {
		found := build.Resolve(args.Path, api.ResolveOptions{
			Importer: args.Importer, Namespace: args.Namespace, ResolveDir: args.ResolveDir, Kind: args.Kind, PluginData: askingEsbuild{},
		})
		if len(found.Errors) > 0 || !strings.HasPrefix(found.Path, r.root+string(filepath.Separator)) {
			return finding{}
		}
		return finding{found.Path, r.hasAddOn(found.Path, args.Path)}
	}))
	return look.(func() finding)()
}

// missing fails the build for an import statement. A require() or import() may
// never run, or have a fallback, so that fails only when it is reached. On Node
// so does all that a package lacks, with no warning: many name optional peers, in files that are loaded late.
func (r *importRules) missing(args api.OnResolveArgs, problem string) (api.OnResolveResult, error) {
	if r.engine == Node && strings.Contains(strings.TrimPrefix(args.Importer, r.root), "node_modules") {
		return api.OnResolveResult{Path: problem, Namespace: missingNamespace}, nil
	}
	if args.Kind == api.ResolveJSImportStatement {
		return api.OnResolveResult{Errors: []api.Message{{Text: problem}}}, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.warnings == nil {
		r.warnings = map[string]bool{}
	}
	r.warnings[problem] = true
	return api.OnResolveResult{Path: problem, Namespace: missingNamespace}, nil
}

func (r *importRules) sortedWarnings() []string {
	return slices.Sorted(maps.Keys(r.warnings))
}
