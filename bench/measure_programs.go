package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/usage"
	"github.com/chela-gateway/chela/plugin"
)

const (
	module    = "github.com/chela-gateway/chela"
	goExample = module + "/examples/go-checksum"
)

var programCalls = experiment{"programs", callPrograms, []row{
	{title: "A call to a Go plugin, compiled in", unit: ms, method: "2,000 calls of each example, through `/tools/invoke`"},
	{title: "A call to the same plugin as a sandboxed program", unit: ms},
	{title: "A call to a Python plugin, with its own guard", unit: ms},
}}

// callPrograms times the examples, and builds the one in Go both ways.
func callPrograms(l *lab) ([]float64, error) {
	listed, err := exec.CommandContext(l.ctx, "go", "list", "-f", "{{.Dir}}", goExample).Output()
	if err != nil {
		return nil, err
	}
	source := strings.TrimSpace(string(listed))
	const content = "some bytes to check"
	checksum := func(g *gateway) error {
		return g.expectOf("checksum", `{"path": "file"}`, fmt.Sprintf("%x (%d bytes)", sha256.Sum256([]byte(content)), len(content)))
	}
	measure := func(lay func(state home.Dir) error, call func(*gateway) error) (float64, error) {
		state, err := l.newState(0)
		if err != nil {
			return 0, err
		}
		if err := errors.Join(home.WriteFile(state.Path("workspace", "file"), []byte(content)), lay(state)); err != nil {
			return 0, err
		}
		g, err := l.startLoaded(state, 1)
		if err != nil {
			return 0, err
		}
		return usage.MedianMillis(l.calls/5, func(int) error { return call(g) })
	}

	stock := l.binary
	compiled, compiledErr := measure(func(home.Dir) (err error) {
		l.binary, err = l.compileIn(source)
		return err
	}, checksum)
	l.binary = stock
	program, programErr := measure(func(state home.Dir) error {
		dir := filepath.Join(state.Extensions(), "go")
		return cmp.Or(os.CopyFS(dir, os.DirFS(source)), l.build(filepath.Join(dir, "checksum"), goExample))
	}, checksum)
	python, pythonErr := measure(func(state home.Dir) error {
		return os.CopyFS(filepath.Join(state.Extensions(), "python"), os.DirFS(filepath.Join(source, "..", "python-leak-guard")))
	}, func(g *gateway) error { return g.expectOf("find_secrets", `{"text": "a note"}`, "none") })
	return []float64{compiled, program, python}, errors.Join(compiledErr, programErr, pythonErr)
}

// compileIn builds the example with only its main function changed.
func (l *lab) compileIn(source string) (binary string, err error) {
	file, changed, overlay := filepath.Join(source, "main.go"), filepath.Join(l.dir, "main.go"), filepath.Join(l.dir, "overlay.json")
	code, err := os.ReadFile(file)
	edit := strings.NewReplacer("{ plugin.Serve(", "{ chela.Main(", "import (", fmt.Sprintf("import (\n%q", module))
	replacements, _ := json.Marshal(map[string]any{"Replace": map[string]string{file: changed}})
	binary = filepath.Join(l.dir, "chela-with-checksum")
	return binary, cmp.Or(err, home.WriteFile(changed, []byte(edit.Replace(string(code)))), home.WriteFile(overlay, replacements),
		l.build(binary, "-overlay", overlay, goExample))
}

func (g *gateway) expectOf(tool, args, want string) error {
	var invocation struct{ Result plugin.Result }
	err := g.post("/tools/invoke", fmt.Sprintf(`{"tool": %q, "args": %s}`, tool, args), nil, &invocation)
	return cmp.Or(err, expect(invocation.Result.Content.Text(), want))
}
