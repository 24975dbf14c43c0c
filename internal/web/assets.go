package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"sync"
	"time"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

//go:embed assets/*.ts assets/*.css assets/*.svg
var sources embed.FS

var contentTypes = map[string]string{".ts": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

// assets are made on first use. A TypeScript module only loses its types, and keeps its name.
var assets = sync.OnceValue(func() map[string][]byte {
	made := map[string][]byte{}
	files, _ := sources.ReadDir("assets")
	for _, file := range files {
		data, _ := sources.ReadFile("assets/" + file.Name())
		if path.Ext(file.Name()) == ".ts" {
			data = esbuild.Transform(string(data), esbuild.TransformOptions{Loader: esbuild.LoaderTS}).Code
		}
		made[file.Name()] = data
	}
	return made
})

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	data, found := assets()[name]
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
}
