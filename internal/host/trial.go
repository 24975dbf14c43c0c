package host

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
)

// A Trial loads a plugin apart from the others, to see whether it would work.
type Trial struct {
	Path string
	// Consent, if set, has it run as it would once installed: with this consent,
	// and its id's config, secrets and grants. Otherwise it gets none of those,
	// since any folder can claim any id.
	Consent *Consent
	// Revoked, if set, replaces the list of that name in its entry.
	Revoked grant.Set
	// Plan stops before any of its code runs.
	Plan bool
}

// Try runs a trial through the same steps as a real load, and describes the plugin. Nothing else sees it.
func (h *Host) Try(ctx context.Context, trial Trial) Report {
	found := h.read(trial.Path)
	found.ID = cmp.Or(found.ID, filepath.Base(trial.Path))
	tried := slot{id: found.ID, want: h.wantOnTrial(found, trial), outcome: outcome{status: StatusFailed}}
	tried.want.off = ""

	scratch, err := os.MkdirTemp(h.options.Home.Cache(), "trial-")
	if err != nil {
		tried.err = err
		return tried.report(nil)
	}
	defer os.RemoveAll(scratch)
	l := h.newLoad(tried.want, scratch, filepath.Join(h.homes, filepath.Base(scratch)))
	defer os.RemoveAll(l.private)
	l.spec.Probe, l.spec.Trial, l.onTrial = true, true, true
	tried.err = l.build(ctx)
	if trial.Consent == nil {
		l.want.entry.Consent.Digest = l.rights.digest // With no rights, it can harm nothing.
	}
	if tried.err == nil && !trial.Plan {
		tried.live, tried.err = l.run(ctx)
	}
	switch tried.rights, tried.engine = l.rights, l.engine; {
	case tried.live != nil:
		tried.live.close()
		tried.status = StatusLoaded
	case tried.err == nil || errors.Is(tried.err, errUnapproved):
		tried.status, tried.err = StatusPending, nil
	}
	return tried.report(h.current().clashesOf(tried.live, h.options))
}

func (h *Host) wantOnTrial(found source, trial Trial) want {
	cfg := h.config.Load()
	if trial.Consent == nil {
		powerless := config.Tree{"consent": Consent{Fixed: true, Grants: grant.Set{grant.Exec, grant.Conversation}}}
		bare := *cfg
		bare.Unset = nil
		w := h.wantFor(&bare, found, powerless, nil, shares{})
		w.placed = found.WhenPlaced.Has(grant.Host) && found.Entries == nil // It has no code that a trial would run.
		return w
	}
	entry, _ := cfg.Plugins.Entries[found.ID].(config.Tree)
	if len(trial.Revoked) > 0 {
		entry = config.With(entry, trial.Revoked, "revoked")
	}
	h.mu.Lock()
	shared := shares{outside: h.shares.outside, channels: h.shares.channels}
	found.placed = h.sources[found.path].placed
	h.mu.Unlock()
	return h.wantFor(cfg, found, config.With(entry, *trial.Consent, "consent"), h.options.Secrets.Scope(found.ID), shared)
}

// clashesOf says which of a newcomer's names the other plugins have taken.
func (r *registry) clashesOf(newcomer *record, options Options) []string {
	if newcomer == nil {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(r.records), func(other *record) bool { return other.id == newcomer.id })
	return newRegistry(append(others, newcomer), options).clashes[newcomer.id]
}

// Lacks gives the id of the plugin at a path, unless none is there or the host has one of that id. It reads only the manifest.
func (h *Host) Lacks(path string) (id string, lacks bool) {
	found := h.read(path)
	id = cmp.Or(found.ID, filepath.Base(path))
	h.mu.Lock()
	defer h.mu.Unlock()
	own := h.slots[id]
	return id, found.format != nil && (own == nil || own.want.origin == OriginConfig)
}
