package main

import (
	"time"

	"github.com/chela-gateway/chela/conformance/published"
	"github.com/chela-gateway/chela/internal/usage"
)

// A publishedPlugin is a stranger's, from npm.
type publishedPlugin struct {
	source, id string
	config     object
	// wake is a call that starts it in Chela, if it would otherwise sleep.
	wake   string
	folder string
}

// publishedPlugins are the third-party plugins of the conformance run that OpenClaw 2026.9.6 loads too.
var publishedPlugins = []publishedPlugin{
	{source: "npm:@askjo/camofox-browser@1.17.0", id: "camofox-browser", config: object{"autoStart": false}, wake: `{"tool":"camofox_list_tabs"}`},
	{source: "npm:@calltelemetry/openclaw-linear@0.9.29", id: "openclaw-linear"},
	{source: "npm:@happycastle/oh-my-openclaw@0.21.3", id: "oh-my-openclaw", wake: `{"tool":"omoc_todo_create","args":{"content":"oil the hinges"}}`},
	{source: "npm:@jiggai/recipes@0.5.2", id: "recipes"},
	{source: "npm:@mem0/openclaw-mem0@1.0.16", id: "openclaw-mem0", config: object{"apiKey": "none", "userId": "bench", "baseUrl": "http://127.0.0.1:8888"}},
	{source: "npm:@nicfox77/parakeet-stt@0.2.9", id: "parakeet-stt", wake: `{"tool":"parakeet_status"}`},
	{source: "npm:@ollama/openclaw-web-search@0.2.2", id: "openclaw-web-search", wake: `{"tool":"ollama_web_search","args":{"query":"crabs"}}`},
	{source: "npm:@openclaw-china/dingtalk@0.1.19", id: "dingtalk"},
}

func entriesOf(plugins []publishedPlugin) object {
	entries := object{}
	for _, p := range plugins {
		entry := object{"enabled": true}
		if entries[p.id] = entry; p.config != nil {
			entry["config"] = p.config
		}
	}
	return entries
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
