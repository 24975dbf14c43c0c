package main

import (
	"time"

	"github.com/chela-gateway/chela/conformance/published"
	"github.com/chela-gateway/chela/internal/usage"
)

// A publishedPlugin is a stranger's, from npm.
type publishedPlugin struct{ source, id, folder string }

const memoryPlugin = "openclaw-mem0"

// publishedPlugins are the third-party plugins of the conformance run that OpenClaw 2026.9.6 starts as they are.
// It refuses the rest, or leaves them unloaded until a chat service is configured or their manifest is edited.
var publishedPlugins = []publishedPlugin{
	{source: "npm:@calltelemetry/openclaw-linear@0.9.29", id: "openclaw-linear"},
	{source: "npm:@jiggai/recipes@0.5.2", id: "recipes"},
	{source: "npm:@mem0/openclaw-mem0@1.0.16", id: memoryPlugin},
}

// publishedConfig is the `plugins` section for both products. Memory's service is never needed, and any local server will do.
func (l *lab) publishedConfig() object {
	entries := object{}
	for _, p := range publishedPlugins {
		entries[p.id] = object{"enabled": true}
	}
	entries[memoryPlugin] = object{"enabled": true, "config": object{"apiKey": "no-real-key", "userId": "bench", "baseUrl": l.model.URL}}
	return object{"entries": entries, "slots": object{"memory": memoryPlugin}}
}

func publishedMemory(l *lab) ([]float64, error) {
	var plugins []publishedPlugin
	for _, p := range publishedPlugins {
		var err error
		if p.folder, err = published.Find(p.source, l.downloads); err != nil {
			return nil, err
		}
		plugins = append(plugins, p)
	}
	g, err := l.product.startPublished(l, plugins)
	if err != nil {
		return nil, err
	}
	time.Sleep(l.rest)
	memory, err := usage.Memory(g.cmd.Process.Pid)
	return []float64{memory}, err
}
