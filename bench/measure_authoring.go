package main

import (
	"errors"

	"github.com/chela-gateway/chela/internal/home"
)

const importedPlugins = 10

var authoring = experiment{"authoring", testAndImport, []row{
	{title: "`plugins test` of a new TypeScript plugin", unit: ms, method: "one run, from a cold cache"},
	{title: "`import` of 10 plugins", unit: ms, method: "one run"},
}}

func testAndImport(l *lab) ([]float64, error) {
	state, err := l.newState(0)
	if err != nil {
		return nil, err
	}
	// Plugins lie alike in both gateways' state folders.
	var source home.Dir
	if source, err = l.newState(importedPlugins); err == nil {
		err = writeJSON(source.Path("openclaw.json"), object{})
	}
	if err == nil {
		err = l.cli(state, new(any), "plugins", "new", source.Path("tide"))
	}
	if err != nil {
		return nil, err
	}
	return medianOfEach(1,
		func(int) error { return l.cli(state, new(any), "plugins", "test", source.Path("tide")) },
		func(int) error {
			var result struct{ Items []struct{ Status string } }
			err, brought := l.cli(state, &result, "import", string(source), "--yes"), 0
			for _, item := range result.Items {
				if item.Status == "brought" {
					brought++
				}
			}
			return errors.Join(err, expect(brought, importedPlugins))
		})
}
