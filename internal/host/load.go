package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/plugin"
)

// loadTimeout covers building a plugin, and then again its register.
const loadTimeout = 30 * time.Second

var errUnapproved = errors.New("its code has not been approved")

// A load takes a plugin from its folder to a record: build, work out rights, confine, register.
type load struct {
	host *Host
	want want
	// spec has the reasons for the load; the rest of it is filled in here.
	spec Spec
	// private is the plugin's HOME.
	private string
	// live is the version in use, if any.
	live       *record
	reregister bool
	onTrial    bool

	code   Code
	rights rights
	engine engine
}

type engine struct{ name, reason string }

func (h *Host) newLoad(w want, cacheDir, private string) *load {
	return &load{host: h, want: w, private: private, rights: w.rightsWith(nil), spec: Spec{
		Manifest: w.Manifest, Dir: w.dir, CacheDir: cacheDir, SampleCaller: h.config.Load().SampleCaller,
		Log: h.options.Log.With("plugin", w.ID), Redactor: h.options.Redactor, Reregister: func() {},
		WantEngine: w.entry.Engine, NodePath: h.config.Load().Plugins.NodePath,
	}}
}

// build learns what the plugin needs, running none of its code.
func (l *load) build(ctx context.Context) error {
	err := l.buildCode(ctx)
	if err == nil || !l.want.agentWritable || l.live == nil {
		return err
	}
	// The last good version would go on running scripts that the agent has changed.
	if digest, digestErr := digestFolder(l.want.dir, l.live.built); digestErr != nil || digest != l.live.digest {
		return errUnapproved
	}
	return err
}

func (l *load) buildCode(ctx context.Context) (err error) {
	if l.want.err != nil {
		return l.want.err
	}
	if l.want.compiled != nil {
		l.rights = l.want.rightsWith(declaredNeeds(l.want.compiled))
		return nil
	}
	l.code, err = isolate.Call(ctx, loadTimeout, func(ctx context.Context) (Code, error) { return l.want.format.Build(ctx, l.spec) })
	if err != nil {
		return err
	}
	l.rights = l.want.rightsWith(l.code.Needs())
	l.engine.name, l.engine.reason = l.code.Engine()
	if err := l.admitItems(); err != nil {
		return err
	}
	if l.want.agentWritable {
		l.rights.built = l.code.Digest()
		l.rights.digest, err = digestFolder(l.want.dir, l.rights.built)
	}
	return err
}

func declaredNeeds(p plugin.Plugin) (needs grant.Set) {
	if needy, ok := p.(plugin.Needy); ok {
		for _, need := range needy.Needs() {
			needs = append(needs, grant.Grant(need))
		}
	}
	return needs
}

// digestFolder covers the scripts that a plugin may start, beside the code that was built.
func digestFolder(dir, codeDigest string) (string, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return codeDigest, nil // The plugin is one file.
	}
	sum := sha256.New()
	fmt.Fprintln(sum, codeDigest)
	err := hashFolder(dir, func(string) hash.Hash { return sum })
	return hex.EncodeToString(sum.Sum(nil)), err
}

// hashFolder writes each file, with its name, to the hash that sumFor picks.
func hashFolder(dir string, sumFor func(name string) hash.Hash) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && entry.Name() == ".git" {
			return cmp.Or(err, filepath.SkipDir)
		}
		if entry.IsDir() {
			return nil
		}
		sum := sumFor(name)
		target, _ := root.Readlink(name)
		fmt.Fprintf(sum, "%q %q\n", name, target)
		if !entry.Type().IsRegular() {
			return nil
		}
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		size, err := io.Copy(sum, file)
		fmt.Fprintln(sum, size)
		return err
	})
}

// run returns the live record itself if nothing that matters has changed.
func (l *load) run(ctx context.Context) (*record, error) {
	if l.want.agentWritable && l.rights.digest != l.want.entry.Consent.Digest {
		return nil, errUnapproved
	}
	if err := l.confine(); err != nil {
		return nil, err
	}
	loaded := l.want.compiled
	if loaded == nil {
		var err error
		if loaded, err = isolate.Call(ctx, loadTimeout, func(context.Context) (plugin.Plugin, error) { return l.code.Load(l.spec) }); err != nil {
			return nil, err
		}
	}
	if l.live == nil || l.want.compiled == nil && loaded != l.live.plugin {
		return l.register(ctx, &life{plugin: loaded})
	}
	changed := string(l.spec.Config) != string(l.live.config) || l.spec.Confinement.Key != l.live.confinement.Key
	if !changed {
		l.spec.Confinement = l.live.confinement // The running process reports its denials to this one.
	}
	if changed || l.reregister || l.spec.Force || l.want.Kind != l.live.kind {
		return l.register(ctx, l.live.life)
	}
	return l.live, nil
}

func (l *load) confine() (err error) {
	if l.spec.Config, err = l.want.CompleteConfig(l.want.config); err != nil {
		return err
	}
	cfg := l.host.config.Load()
	l.spec.HostConfig = config.With(cfg.Public, config.Tree{"enabled": true, "config": l.spec.Config}, "plugins", "entries", l.want.ID)
	if len(l.want.channels) > 0 {
		l.spec.HostConfig = config.With(l.spec.HostConfig, l.want.channels, "channels")
	}
	if len(l.want.providers) > 0 {
		l.spec.HostConfig = config.With(l.spec.HostConfig, l.want.providers, "models", "providers")
	}
	l.spec.Confinement = l.host.confine(cfg, l.want, l.rights.has, l.private)
	if l.want.agentWritable {
		l.spec.Confinement.holdTo(l.rights)
	}
	view, err := json.Marshal(l.spec.HostConfig)
	l.spec.Confinement.view = l.host.options.Redactor.JSON(view)
	return err
}

// holdTo has the folder checked before each program starts, as a hook can follow the agent's write sooner than a reload.
func (c *Confinement) holdTo(approved rights) {
	c.Key += approved.digest
	c.checkCode = func() error {
		if digest, err := digestFolder(c.Code, approved.built); err != nil || digest != approved.digest {
			return errUnapproved
		}
		return nil
	}
	c.WithoutHost().checkCode = c.checkCode
}

// register fills a private record, which is dropped if the plugin fails. A new plugin is then closed too.
func (l *load) register(ctx context.Context, life *life) (*record, error) {
	next := newRecord(life, l)
	if l.want.bundled {
		ctx = context.WithoutCancel(ctx) // It takes no time, and cut short it would log what came too late.
	}
	err := isolate.Do(ctx, loadTimeout, func(context.Context) error {
		next.registerConnector()
		return life.plugin.Register(next)
	})
	next.seal()
	if _, timedOut := errors.AsType[isolate.Timeout](err); timedOut {
		err = fmt.Errorf("register %w; move slow work out of it", err)
	}
	if err == nil {
		return next, nil
	}
	if l.live == nil || life != l.live.life {
		next.close()
	}
	return nil, err
}
