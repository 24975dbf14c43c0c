package host

import (
	"fmt"
	"os"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/skill"
)

// whyUnmet says what a plugin requires and would not find, if anything.
func (c *Config) whyUnmet(w want) string {
	required := w.Requires
	if len(required.OS)+len(required.Bins)+len(required.AnyBins)+len(required.Env)+len(required.Config) == 0 {
		return ""
	}
	gate := skill.Gate{Path: systemPath, Config: config.With(c.Public, c.Workspaces[0], "workspace", "dir")}
	gate.Config = config.With(gate.Config, w.config, "plugins", "entries", w.ID, "config")
	for id, section := range c.Channels {
		gate.Config = config.With(gate.Config, section, "channels", id)
	}
	if w.named.Without(w.revoked).Has(grant.Host) {
		gate.Path = os.Getenv("PATH")
	}
	missing := gate.Missing(required)
	for _, name := range required.Env {
		if w.env[name] == "" {
			missing = append(missing, fmt.Sprintf("give it %s with `%s` or `chela secrets set %[1]s --plugin %[3]s`", name, GrantCommand(w.ID, grant.Env.For(name)), w.ID))
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return "its requirements are not met: " + strings.Join(missing, "; ")
}
