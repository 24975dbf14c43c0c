package bundler

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/js/engine"
	"github.com/chela-gateway/chela/internal/text"
)

// scriptSigns are [signs] for a OneClaw plugin. They allow for `const { fs, http } = oneclaw`.
var scriptSigns = map[grant.Grant][]string{
	grant.Net:       {`\bhttp\b[^:]`, `\bfetch\(`},
	grant.Workspace: {`\b(fs|downloadToFile|uploadFile|filePath|imagePaths)\b`},
	grant.Google:    {`\boneclaw\??\.google\b`, `\bgoogle\??\.(getAccessToken|isSignedIn|getAccountEmail)\b`},
}

const providerKeyCall = `\bgetProviderKey\(\s*"([A-Za-z_][\w.-]*)"`

// buildScript keeps a plain script one: a module would make it strict, and its globals private.
func buildScript(request Request) (Output, error) {
	if request.Engine == Node {
		return Output{}, errors.New("a OneClaw plugin runs only on the embedded engine; take engine out of its entry in the config")
	}
	name := filepath.Base(request.Entries[0])
	data, err := ReadSource(request.Root, name)
	if err != nil {
		return Output{}, err
	}
	source, err := text.Decode(data)
	if err != nil {
		return Output{}, err
	}
	if rest, ok := strings.CutPrefix(string(source), "#!"); ok {
		source = []byte("//" + rest) // esbuild would keep it ahead of the banner.
	}
	result := api.Transform(string(source), api.TransformOptions{
		Sourcefile: name, Loader: api.LoaderJS, Target: api.ES2024, Banner: engine.ScriptBanner,
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude, LegalComments: api.LegalCommentsNone,
	})
	if len(result.Errors) > 0 {
		return Output{}, report(result.Errors)
	}
	code := string(result.Code)
	needs := needsShown(scriptSigns, code, code)
	for _, call := range findAll(providerKeyCall, code) {
		needs = append(needs, grant.Provider.For(strings.ToLower(call[1])))
	}
	return Output{Engine: Embedded, Code: result.Code, SourceMap: result.Map, Inputs: map[string]string{name: Digest(data)}, Needs: grant.NewSet(needs)}, nil
}
