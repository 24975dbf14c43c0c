package jsplugin

import (
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js"
	"github.com/chela-gateway/chela/internal/remote"
)

// A memo is a plugin's last build and last registration, cached so that it can be listed and offered without running.
type memo struct {
	Bundle       *js.Bundle
	Registration *remote.Registration
	// Key is a digest of all that register could see: code, config, secrets and
	// grants. The gateway's config counts only if the plugin looked at it.
	Key, HostConfigKey string
}

// registrationFor returns the registration if it holds for a load with the keys of next.
func (m memo) registrationFor(next memo, serving bool) *remote.Registration {
	known := m.Registration
	// One that depends on files or the network will do for a listing, but a gateway asks again.
	if known == nil || m.Key != next.Key || known.ReadsHostConfig && m.HostConfigKey != next.HostConfigKey || known.UsedServices && serving {
		return nil
	}
	return known
}

const memoFile = "last-load.json"

// readMemo returns an empty memo if there is no sound one.
func readMemo(spec host.Spec) (m memo) {
	if !spec.Recall(memoFile, &m) {
		return memo{}
	}
	return m
}
