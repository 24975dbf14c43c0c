package skill

import (
	"fmt"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/plugin"
)

// metadataKeys are the names that OpenClaw has had, after our own.
var metadataKeys = []string{"chela", "openclaw", "clawdbot", "moltbot"}

// requirements reads a header's metadata, which may be JSON5 in a text.
func requirements(metadata any) (plugin.Requirements, error) {
	if written, ok := metadata.(string); ok {
		metadata, _ = config.ParseValue([]byte(written)) // Any other text asks for nothing.
	}
	tree, _ := metadata.(config.Tree)
	for _, key := range metadataKeys {
		given, ok := tree[key].(config.Tree)
		if !ok {
			continue
		}
		var fields struct {
			OS       List `json:"os"`
			Always   Flag `json:"always"`
			Requires struct {
				Bins    List `json:"bins"`
				AnyBins List `json:"anyBins"`
				Env     List `json:"env"`
				Config  List `json:"config"`
			} `json:"requires"`
		}
		if _, err := config.Decode(given, &fields, "metadata", key); err != nil {
			return plugin.Requirements{}, fmt.Errorf("its requirements cannot be read: %w", err)
		}
		if fields.Always.Or(false) {
			return plugin.Requirements{OS: fields.OS}, nil
		}
		r := fields.Requires
		return plugin.Requirements{OS: fields.OS, Bins: r.Bins, AnyBins: r.AnyBins, Env: r.Env, Config: r.Config}, nil
	}
	return plugin.Requirements{}, nil
}
