package chela

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"chela": func() { Main() }}) }

// The stories in testdata need Go itself, and the modules that it has for this build.
func TestWithGo(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		for _, name := range []string{"HOME", "GOCACHE", "GOMODCACHE", "GOPATH", "XDG_CACHE_HOME", "CGO_ENABLED"} {
			env.Setenv(name, os.Getenv(name))
		}
		env.Setenv("GOPROXY", "off")
		env.Setenv("CHELA_HOME", env.WorkDir+"/state")
		return nil
	}})
}
