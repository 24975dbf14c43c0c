// Package phone is the page that makes a phone's browser a node.
package phone

import (
	"embed"
	"net/http"
	"strings"
	"sync"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

// Path is where it is served. It holds no secret: the code is in the link's fragment, and the key never leaves the phone.
const Path = "/node/"

//go:embed index.html style.css *.ts
var sources embed.FS

var types = map[string]string{"html": "text/html", "css": "text/css", "ts": "text/javascript"}

// files are compiled on first use. Each script is a module of its own, so there is nothing to bundle.
var files = sync.OnceValue(func() map[string][]byte {
	built := map[string][]byte{}
	entries, _ := sources.ReadDir(".")
	for _, entry := range entries {
		data, _ := sources.ReadFile(entry.Name())
		if strings.HasSuffix(entry.Name(), ".ts") {
			data = esbuild.Transform(string(data), esbuild.TransformOptions{Loader: esbuild.LoaderTS, Target: esbuild.ES2022}).Code
		}
		built[entry.Name()] = data
	}
	return built
})

// Serve answers for what is under [Path].
func Serve(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, Path)
	if name == "" {
		name = "index.html"
	}
	data, found := files()[name]
	if !found {
		http.NotFound(w, r)
		return
	}
	_, kind, _ := strings.Cut(name, ".")
	header := w.Header()
	header.Set("Content-Type", types[kind]+"; charset=utf-8")
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	header.Set("Permissions-Policy", "camera=(self), geolocation=(self), microphone=()")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	_, _ = w.Write(data) // The client may have gone.
}
