package js

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/js/engine"
	"github.com/chela-gateway/chela/internal/js/fetch"
	"github.com/chela-gateway/chela/internal/js/files"
	"github.com/chela-gateway/chela/internal/js/guest"
	"github.com/chela-gateway/chela/internal/remote"
	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/internal/sandbox"
)

// heapLimit is half of the sandbox's limit, so that a leak ends with V8's own words for it.
const heapLimit = "--max-old-space-size=1024"

// startNode starts Node in the sandbox. The scripts go in by its stdin, so the cache stays closed to it.
func (p *Program) startNode(ctx context.Context, guest, code []byte) (remote.Process, error) {
	node, err := p.runtime.findNode(ctx, p.reach.Node)
	if err != nil {
		return nil, fmt.Errorf("it runs on Node %d or newer because %s, but %w; install Node from https://nodejs.org, "+
			"and put it on the gateway's PATH or in plugins.nodePath", oldestNode, p.bundle.EngineReason, err)
	}
	if err := p.reach.Furnish(); err != nil {
		return nil, err
	}
	process, err := remote.StartPiped(ctx, func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (*sandbox.Process, error) {
		spec := p.nodeSpec(node)
		spec.Stdin, spec.Stdout, spec.Stderr = stdin, stdout, stderr
		return sandbox.Start(ctx, spec)
	})
	if errors.Is(err, sandbox.ErrUnavailable) {
		return nil, p.reach.Access.Deny("run on Node, since "+sandbox.ErrUnavailable.Error(), grant.Host)
	} else if err != nil {
		return nil, fmt.Errorf("start Node: %w", err)
	}
	defer context.AfterFunc(ctx, process.Kill)()
	if engine.Boot(process, guest, slices.Concat(p.nodeSettings(), []byte("\n"), code)) != nil {
		return nil, fmt.Errorf("start Node: %w", process.Reap())
	}
	return process, nil
}

func (p *Program) nodeSpec(node *nodeInstall) sandbox.Spec {
	a := p.reach.Access
	spec := a.Sandbox()
	if !a.Host {
		spec.Env = slices.Insert(spec.Env, 0, "OPENSSL_CONF=/dev/null") // Node exits if it cannot read the machine's.
	}
	spec.Argv = slices.Concat([]string{node.Path, heapLimit}, node.Flags, []string{"-e", guest.NodeBoot})
	spec.Read, spec.NoExec = slices.Concat(a.Read, node.readable()), !a.Exec && !a.Host
	return spec
}

// nodeSettings are read by guest/onnode/boot.ts. They choose routes and words; the sandbox and the gateway enforce.
func (p *Program) nodeSettings() []byte {
	var namedPorts []string
	for _, address := range p.bundle.Needs.Arguments(grant.Net) {
		if _, port, err := net.SplitHostPort(address); err == nil {
			namedPorts = append(namedPorts, port)
		}
	}
	settings, _ := json.Marshal(map[string]any{
		"label": p.bundle.Label, "root": p.bundle.Root, "namedPorts": namedPorts,
		"confined": !p.reach.Access.Host, "mayExec": p.reach.Access.Exec,
	})
	return settings
}

// nodeServices are few, since Node does its own I/O.
func (p *Program) nodeServices() (map[string]rpc.Handler, func()) {
	web, disk := fetch.New(p.reach.Transport), files.New(p.reach.Access)
	handlers := web.Handlers()
	handlers["files.access"] = disk.Handlers()["files.access"]
	// The call itself is the news: what a plugin registers after reading files cannot be taken from the cache.
	handlers["files.touched"] = func(context.Context, json.RawMessage) (any, error) { return nil, nil }
	handlers["spawn.refused"] = rpc.Typed(func(_ context.Context, refused struct{ Program string }) (string, error) {
		return p.reach.Access.Deny("start "+refused.Program, grant.Exec).Error(), nil
	})
	return handlers, func() {
		disk.Close()
		web.Close()
	}
}
