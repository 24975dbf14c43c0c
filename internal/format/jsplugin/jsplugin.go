// Package jsplugin is what the JavaScript formats share: building a plugin only
// when its files change, and letting it sleep on what it registered last time.
package jsplugin

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js"
	"github.com/chela-gateway/chela/internal/remote"
	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/plugin"
)

// A Source is what a format makes of a plugin's folder.
type Source struct {
	// Entries are the files that its code starts from.
	Entries []string
	// Script is true for a OneClaw plugin's one plain script, and false for modules.
	Script bool
	// HookFolders describes the further entries to the guest.
	HookFolders any
}

// Code is a plugin's bundle, with what is remembered of its last run. It is a [host.Code].
type Code struct {
	runtime *js.Runtime
	bundle  *js.Bundle
	source  Source
	last    memo
}

// Build bundles a plugin, unless the bundle in use or the cached one will do.
func Build(ctx context.Context, runtime *js.Runtime, spec host.Spec, source Source) (_ *Code, err error) {
	c := &Code{runtime: runtime, source: source}
	sources := js.Sources{Label: spec.ID, Root: spec.Dir, Entries: source.Entries, Script: source.Script, CacheDir: spec.CacheDir, WantEngine: spec.WantEngine}
	if !spec.Force {
		c.last = readMemo(spec)
	}
	var inUse *js.Bundle
	if running, ok := spec.Running.(*Version); ok {
		inUse = running.bundle
	}
	switch {
	case inUse.IsOf(sources) && !spec.FilesChanged:
		c.bundle = inUse
	case c.last.Bundle.IsOf(sources) && c.last.Bundle.Unchanged():
		c.bundle = c.last.Bundle
	case !spec.Probe:
		return nil, host.ErrNotProbed
	default:
		js.Prune(spec.CacheDir, inUse, c.last.Bundle)
		if c.bundle, err = js.Build(ctx, sources); err != nil {
			return nil, err
		}
		c.last.Bundle = c.bundle // Kept even if it never runs, so that its needs can be listed.
		spec.Remember(memoFile, c.last)
	}
	return c, nil
}

// Digest implements [host.Code].
func (c *Code) Digest() string { return host.Digest(c.bundle.Inputs) }

// Needs implements [host.Code].
func (c *Code) Needs() grant.Set { return c.bundle.Needs }

// Engine implements [host.Code].
func (c *Code) Engine() (name, reason string) { return c.bundle.Engine, c.bundle.EngineReason }

// Load implements [host.Code].
func (c *Code) Load(spec host.Spec) (plugin.Plugin, error) {
	version, err := c.LoadWith(spec, nil)
	if err != nil {
		return nil, err
	}
	return version, nil
}

// LoadWith is [Code.Load] for a format that serves a script's calls to its host.
func (c *Code) LoadWith(spec host.Spec, services map[string]rpc.Handler) (_ *Version, err error) {
	hello := remote.Hello{
		ID: spec.ID, Name: spec.Name, Version: spec.Version, Description: spec.Description,
		RootDir: spec.Dir, Source: spec.Entries[0], Config: spec.Config, Env: spec.Confinement.Env, SampleCaller: spec.SampleCaller, HookFolders: c.source.HookFolders,
	}
	key := host.Digest([]any{c.bundle.BuildID, c.bundle.Digest, hello, spec.Confinement.Key, spec.Skills, spec.NodePath, spec.HostConfig["channels"]})
	if hello.HostConfig, err = json.Marshal(spec.HostConfig); err != nil {
		return nil, err
	}
	running, _ := spec.Running.(*Version)
	spec.Running = nil
	if running != nil && !spec.Force && running.keepsUpWith(key, hello.HostConfig) {
		running.bundle = c.bundle
		return running, nil
	}
	next := memo{Bundle: c.bundle, Key: key, HostConfigKey: host.Digest(hello.HostConfig)}
	known := c.last.registrationFor(next, spec.Serving)
	if known == nil && !spec.Probe {
		return nil, host.ErrNotProbed
	}
	confinement := spec.Confinement
	return &Version{bundle: c.bundle, skills: spec.Skills, key: key, hostConfig: hello.HostConfig, Plugin: remote.New(remote.Options{
		Hello:   hello,
		Program: c.runtime.Program(c.bundle, js.Reach{Access: &confinement.Access, Transport: confinement.Transport, Furnish: confinement.Furnish, Node: spec.NodePath, Services: services}),
		Log:     spec.Log,
		Known:   known,
		Learned: func(registration *remote.Registration) {
			next.Registration = registration
			spec.Remember(memoFile, next)
		},
		Mask:           spec.Redactor.Text,
		Changed:        spec.Reregister,
		MissedVariable: func(name string) string { return missedVariable(spec.ID, name) },
		Serving:        spec.Serving,
		StayUp:         running != nil && running.Awake(),
	})}, nil
}

func missedVariable(id, name string) string {
	if need, matters := grant.ForVariable(name); matters {
		return host.Lack(id, need)
	}
	return ""
}

// A Version is a plugin with one code and config. Its own fields are touched only while it is being loaded.
type Version struct {
	*remote.Plugin
	bundle     *js.Bundle
	skills     []plugin.Skill
	key        string
	hostConfig json.RawMessage
}

// Register adds the bundler's warnings and the manifest's skills to what the code registers.
func (v *Version) Register(api plugin.API) error {
	for _, warning := range v.bundle.Warnings {
		api.Warn(warning)
	}
	for _, skill := range v.skills {
		api.RegisterSkill(skill)
	}
	return v.Plugin.Register(api)
}

// keepsUpWith reports whether this version can go on, and if so hands it the gateway's config.
func (v *Version) keepsUpWith(key string, hostConfig json.RawMessage) bool {
	if v.key != key {
		return false
	}
	if bytes.Equal(v.hostConfig, hostConfig) {
		return true
	}
	if v.Known().ReadsHostConfig {
		return false
	}
	v.hostConfig = hostConfig
	v.SetHostConfig(hostConfig)
	return true
}
