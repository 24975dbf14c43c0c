package host

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"os"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/plugin"
)

func (r *record) HTTPClient() *http.Client { return &http.Client{Transport: r.confinement.Transport} }

func (r *record) Exec(ctx context.Context, caller plugin.Caller, program plugin.Program) (int, error) {
	access := r.confinement.Access
	if len(program.Argv) == 0 {
		return 0, errors.New("there is no program to run")
	}
	if !access.Exec && !access.Host {
		return 0, access.Deny("start "+program.Argv[0], grant.Exec)
	}
	// A program works for one agent, so it gets that agent's workspace alone, as its home too.
	folder := access.Home
	if r.has.Has(grant.Workspace) {
		folder = caller.Workspace
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return 0, err
	}
	folder = home.RealPath(folder)
	access.Env = map[string]string{"HOME": folder, "PATH": access.Env["PATH"], "LANG": access.Env["LANG"]}
	maps.Copy(access.Env, r.env)
	dir, err := home.Resolve(folder, program.Dir)
	if err != nil {
		return 0, err
	}
	if r.bundled {
		access.Read = append(r.host.skillFolders(caller.AgentID), access.Read...)
	}
	spec := access.Sandbox()
	spec.Argv, spec.Dir, spec.Write = program.Argv, dir, append(r.has.Arguments(grant.Write), folder)
	spec.Stdin, spec.Stdout, spec.Stderr = program.Stdin, program.Stdout, program.Stderr
	return r.confinement.complete(ctx, spec)
}
