// Package mcpclient offers the tools of MCP servers as a plugin's own. A server
// sleeps until one is called, and is then shared by every conversation.
package mcpclient

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/host"
)

// The transports of a server with a URL.
const (
	Streamable = "streamable-http"
	SSE        = "sse"
)

const (
	defaultConnectTimeout = time.Minute
	// fetchTimeout allows for a download, and for the lock that npx leaves for a minute if one is cut short.
	fetchTimeout       = 3 * time.Minute
	defaultIdleTimeout = 10 * time.Minute
)

// A Server says how to reach one MCP server: by Command or by URL. Nothing in it is expanded further.
type Server struct {
	Name string
	// Prefix starts its tools' names. The default is its name and two underscores.
	Prefix string
	// Digest covers the files that it runs, so that its tools are listed again when they change.
	Digest string

	Command string
	Args    []string
	Env     map[string]string
	// Dir is where it starts. The default is the plugin's private folder, since what
	// lies in the workspace could steer a program such as npx.
	Dir string
	// Code has the files and folders, beyond the plugin's own, that it is made of and so may read.
	Code []string

	URL string
	// Transport is [Streamable] or [SSE]. If it is empty, both are tried.
	Transport string
	Headers   map[string]string

	// Include and Exclude choose among its tools, by name or pattern.
	Include, Exclude []string
	// A zero timeout is the default, which for a call is the gateway's own limit alone.
	ConnectTimeout, CallTimeout, IdleTimeout time.Duration
}

// Validate refuses a server that could never be reached.
func (s Server) Validate() error {
	switch {
	case (s.Command == "") == (s.URL == ""):
		return errors.New("it needs either a command or a url")
	case s.Command != "":
		return nil
	case !slices.Contains([]string{"", Streamable, SSE}, s.Transport):
		return fmt.Errorf("its transport is %q, but for a url must be %q or %q", s.Transport, Streamable, SSE)
	}
	if address, err := url.Parse(s.URL); err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return errors.New("its url must start with https:// or http://, and name a host")
	}
	for name, value := range s.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("its header %q has a character that HTTP does not allow", name)
		}
	}
	return nil
}

// fetches reports whether its command downloads the program that it runs.
func (s Server) fetches() bool {
	return slices.Contains([]string{"npx", "npm", "pnpm", "pnpx", "yarn", "bunx", "uvx", "uv", "pipx"}, filepath.Base(s.Command))
}

func (s Server) connectTimeout() time.Duration {
	if s.fetches() {
		return cmp.Or(s.ConnectTimeout, fetchTimeout)
	}
	return cmp.Or(s.ConnectTimeout, defaultConnectTimeout)
}

// Needs are the grants that it looks like needing.
func (s Server) Needs() grant.Set {
	switch local, isLocal := grant.ForURL(s.URL); {
	case isLocal:
		return grant.Set{local}
	case s.URL != "":
		return grant.Set{grant.Net}
	case s.fetches():
		return grant.Set{grant.Exec, grant.Net}
	}
	return grant.Set{grant.Exec}
}

func (s Server) offeredName(tool string) string {
	return cmp.Or(s.Prefix, host.IDFor(s.Name)+"__") + tool
}

func (s Server) offers(name string) bool {
	_, included := policy.Tool{Name: name}.In(s.Include)
	_, excluded := policy.Tool{Name: name}.In(s.Exclude)
	return (included || len(s.Include) == 0) && !excluded
}
