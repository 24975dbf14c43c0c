package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/chela-gateway/chela"
	"github.com/chela-gateway/chela/plugin"
)

// The test binary is also the program under test, by these names.
const (
	stockBuild  = "chela"
	customBuild = "chela-custom"
	// sdkProgram is the plugin of the custom build, as a program of its own.
	sdkProgram = "sdk-program"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		stockBuild:  main,
		mcpFixture:  runMCPFixture,
		customBuild: func() { chela.Main(&sdkPlugin{}) },
		sdkProgram:  func() { plugin.Serve(&sdkPlugin{}) },
	})
}
