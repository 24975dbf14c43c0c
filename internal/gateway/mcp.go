package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/builtin/skills"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/api/httpapi"
	"github.com/chela-gateway/chela/internal/api/wire"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/mcp/mcpserver"
	"github.com/chela-gateway/chela/internal/watch"
	"github.com/chela-gateway/chela/plugin"
)

// assembleMCP returns the methods for its tokens.
func (g *gateway) assembleMCP() *api.MCPTokens {
	g.mcp.Host, g.mcp.Prompts, g.mcp.Redactor = g.host, g.prompts, &g.redactor
	g.skills.OnChange(g.mcp.Changed)
	return &api.MCPTokens{Store: g.store, Sessions: g.sessions, Revoked: g.mcp.Revoke, Audit: g.audit}
}

func (g *gateway) prompts(caller plugin.Caller) (prompts []mcpserver.Prompt) {
	for _, skill := range g.skills.Usable(caller) {
		// Chela's own skills are about its own tools, which MCP clients do not get.
		isOurs := g.host.IsBundled(strings.TrimPrefix(skill.Source, skills.FromPlugin))
		if !skill.NoCommand && skill.Tool == "" && !isOurs {
			prompts = append(prompts, mcpserver.Prompt{Name: skill.Name, Description: skill.Description, Arguments: skill.Arguments, Text: skill.Prompt})
		}
	}
	return prompts
}

// DialMCP opens a stream of MCP to the running gateway. If none runs, it opens one inside this process.
func DialMCP(ctx context.Context, options Options, agentID string, patience time.Duration) (mcpserver.Stream, error) {
	dialer, g, err := reach(ctx, options)
	if err != nil {
		return mcpserver.Stream{}, err
	}
	dialing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lines, err := upgradeToMCP(dialing, dialer, agentID)
	if g == nil {
		return mcpserver.Stream{ReadWriter: lines, Close: func() { lines.Close() }, Outdated: func() bool { return false }}, err
	}
	var follower *follower
	if err == nil {
		follower, err = g.follow(ctx)
	}
	if err != nil {
		return mcpserver.Stream{}, errors.Join(err, g.close("failed to start"))
	}
	return mcpserver.Stream{ReadWriter: lines, Stirred: follower.stirred, Outdated: follower.outdated, Close: func() {
		follower.watcher.Close()
		lines.Close()
		_ = g.close("the command is over") // Nobody is there to tell.
	}}, nil
}

func upgradeToMCP(ctx context.Context, dialer wire.Dialer, agentID string) (io.ReadWriteCloser, error) {
	address := "http" + strings.TrimPrefix(dialer.URL, "ws") + httpapi.MCPPath + "?agent=" + url.QueryEscape(agentID)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + dialer.Token}, "Connection": {"Upgrade"}, "Upgrade": {httpapi.MCPLines}}
	if dialer.Transport == nil {
		dialer.Transport = &http.Transport{} // No proxy gets to see the token.
	}
	response, err := dialer.Transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("connect to the gateway: %w", err)
	}
	if lines, ok := response.Body.(io.ReadWriteCloser); ok {
		return lines, nil
	}
	defer response.Body.Close()
	var refusal struct{ Error struct{ Message string } }
	_ = json.NewDecoder(response.Body).Decode(&refusal) // The status alone will do.
	return nil, fmt.Errorf("the gateway answered %s: %s", response.Status, refusal.Error.Message)
}

// A follower tells when a gateway with no port is out of date. Such a gateway is made for one
// short command, and other commands change the state folder without going through it.
type follower struct {
	gateway      *gateway
	watcher      *watch.Watcher
	stirred      chan struct{}
	filesChanged atomic.Bool
	stored       string
}

func (g *gateway) follow(ctx context.Context) (_ *follower, err error) {
	f, state := &follower{gateway: g, stirred: make(chan struct{}, 1), stored: g.storedSettings()}, g.options.Home
	trees := append(state.PluginRoots(), state.Skills())
	for _, report := range g.host.Reports(ctx) {
		if filepath.IsAbs(report.Path) {
			trees = append(trees, report.Path)
		}
	}
	files := []string{"", g.config.Path, state.Path(home.ContactFile)}
	f.watcher, err = watch.New(func(path string) {
		name := filepath.Base(path)
		isEditors := strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~")
		if slices.Contains(files, path) || !isEditors && slices.ContainsFunc(trees, func(tree string) bool { return home.Contains(tree, path) }) {
			f.filesChanged.Store(true)
		}
		select {
		case f.stirred <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, err
	}
	err = f.watcher.Set("", append(state.PluginRoots(), string(state), state.Skills(), filepath.Dir(g.config.Path), filepath.Dir(state.Database()))...)
	for _, tree := range trees[len(state.PluginRoots()):] {
		if _, statErr := os.Stat(tree); statErr == nil {
			err = errors.Join(err, f.watcher.SetTree(tree, tree, false))
		}
	}
	if err != nil {
		g.log.Warn("`chela mcp` will miss some changes until it is started again", "error", err)
	}
	return f, nil
}

func (f *follower) outdated() bool {
	return f.filesChanged.Load() || f.gateway.storedSettings() != f.stored
}

// storedSettings is what the CLI has set, secrets included.
func (g *gateway) storedSettings() string {
	settings, settingsErr := g.store.Settings()
	secrets, secretsErr := g.store.Secrets()
	return fmt.Sprint(settings, secrets, settingsErr, secretsErr)
}
