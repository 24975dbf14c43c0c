package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/ops/importer"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/secret/vault"
)

const secretsNote = "its secrets go to the vault"

// SealedKey is where the vault keeps the value of a key that is [config.Sealed]. No plugin has that scope.
func SealedKey(key string) vault.Ref {
	return vault.Ref{Scope: "chela:config", Name: vault.DocumentPrefix + key}
}

// learnSecrets keeps the source's secrets out of any error that quotes a value.
func (p *planner) learnSecrets() {
	p.Redactor.AddLikely(slices.Collect(maps.Values(p.source.Variables))...)
	config.MapLeaves(config.Tree{"config": p.source.Config, "entries": p.source.Entries}, func(leaf any, _ []string) any {
		if secret, ok := leaf.(importer.Secret); ok {
			p.Redactor.AddLikely(string(secret))
		}
		return leaf
	})
}

func (p *planner) planVariables() {
	secrets := p.Plugins.Vault
	for _, name := range slices.Sorted(maps.Keys(p.source.Variables)) {
		if secrets.Scope(vault.Owner)[name] != "" {
			p.note(importer.KindSecret, name, ImportPresent)
			continue
		} else if own := secrets.Getenv(name); own != "" && own != p.source.Variables[name] {
			p.note(importer.KindSecret, name, ImportPresent, "the one in your environment is kept")
			continue
		}
		p.add(importer.KindSecret, name, nil, func(ctx context.Context, call Call) ([]string, error) {
			_, err := p.Plugins.setSecret(ctx, call, SecretParams{Name: name, Value: p.source.Variables[name]})
			return nil, err
		})
	}
}

// settingKinds has the keys whose members are each brought whole or not at all, in the order in which they depend on each other.
var settingKinds = []struct{ key, kind string }{
	{"models.providers", importer.KindModel}, {"agents.defaults", importer.KindSetting}, {"agents.entries", importer.KindAgent},
	{"mcp.servers", importer.KindServer}, {"channels", importer.KindChannel},
}

func (p *planner) planSettings() {
	rest, unknown := p.source.Config, []string{}
	for _, group := range settingKinds {
		path := strings.Split(group.key, ".")
		members, _ := config.Get(rest, path...)
		tree, _ := members.(config.Tree)
		for _, name := range slices.Sorted(maps.Keys(tree)) {
			unknown = append(unknown, p.planSetting(group.kind, append(slices.Clone(path), name))...)
		}
		rest = config.Without(rest, path...)
	}
	for _, section := range slices.Sorted(maps.Keys(rest)) {
		members, isTree := rest[section].(config.Tree)
		if !isTree {
			unknown = append(unknown, p.planSetting(importer.KindSetting, []string{section})...)
		}
		for _, name := range slices.Sorted(maps.Keys(members)) {
			unknown = append(unknown, p.planSetting(importer.KindSetting, []string{section, name})...)
		}
	}
	if len(unknown) > 0 {
		p.note(importer.KindSetting, "unknown keys", ImportLeft, "Chela has nothing like "+strings.Join(unknown, ", "))
	}
}

// planSetting returns the keys that it had to drop.
func (p *planner) planSetting(kind string, path []string) []string {
	name := path[len(path)-1]
	if kind == importer.KindSetting {
		name = strings.Join(path, ".")
	}
	value, _ := config.Get(p.source.Config, path...)
	part, unknown, err := p.Sift(config.With(nil, value, path...))
	if err = cmp.Or(unresolvedIn(part), err); err != nil {
		p.note(kind, name, ImportLeft, err.Error())
		return unknown
	}
	value, known := config.Get(part, path...)
	if members, isTree := value.(config.Tree); !known || isTree && len(members) == 0 && (kind == importer.KindSetting || name == "main") {
		return unknown
	}
	var notes []string
	if paths := p.pathsIntoSource(part); len(paths) > 0 && kind == importer.KindServer {
		// A path in a server's entry is granted to it.
		id := "mcp-" + host.IDFor(name)
		part = config.With(part, false, entryPath(id, "enabled")...)
		notes = append(notes, fmt.Sprintf("off, as it uses files in %s; `chela plugins enable %s` starts it", p.source.Dir, id))
	} else if len(paths) > 0 {
		part, notes = p.dropPathsIntoSource(part)
	}
	secrets := map[vault.Ref]string{}
	if kind == importer.KindChannel {
		part = p.takeAccountSecrets(name, part, secrets)
		notes = append(notes, "paused; "+howToStart(name, part, len(secrets) > 0)+" starts it")
	}
	stored, sealed := seal(part)
	if maps.Copy(secrets, sealed); len(secrets) > 0 {
		notes = append(notes, secretsNote)
	}
	value, _ = config.Get(stored, path...)
	if own, isOwned := config.Get(p.owned, path...); isOwned && host.Digest(own) == host.Digest(value) {
		p.note(kind, name, ImportPresent)
	} else if _, isAgent := p.Skills.Sessions.Config().Agents[name]; isOwned || kind == importer.KindAgent && isAgent && name != "main" {
		p.note(kind, name, ImportPresent, "yours is kept")
	} else {
		p.planned = config.Merge(p.planned, stored)
		p.add(kind, name, append(describeSetting(kind, value), notes...), func(context.Context, Call) ([]string, error) {
			return nil, p.store(stored, secrets)
		})
	}
	return unknown
}

// takeAccountSecrets moves a built-in channel's tokens to where `channels add` and `remove` keep them.
func (p *planner) takeAccountSecrets(channel string, part config.Tree, secrets map[vault.Ref]string) config.Tree {
	connector, err := p.Plugins.Host.Report("chela-" + channel)
	if err != nil || !slices.Contains(connector.Manifest.Channels, channel) {
		return part
	}
	rest := part
	config.MapLeaves(part, func(leaf any, path []string) any {
		account, key := host.DefaultAccount, path[2:]
		if len(key) == 3 && key[0] == "accounts" {
			account, key = key[1], key[2:]
		}
		if secret, _ := leaf.(importer.Secret); secret != "" && len(key) == 1 && redact.NamesSecret(key[0]) {
			secrets[vault.Ref{Scope: connector.ID, Name: host.AccountSecret(channel, account) + key[0]}] = string(secret)
			holder, _ := config.Get(rest, path[:len(path)-1]...)
			rest = config.With(rest, config.Without(holder.(config.Tree), key[0]), path[:len(path)-1]...)
		}
		return leaf
	})
	return rest
}

func howToStart(channel string, part config.Tree, isBuiltIn bool) string {
	if _, several := config.Get(part, "channels", channel, "accounts"); isBuiltIn && !several {
		return "`chela channels add " + channel + "`"
	}
	return fmt.Sprintf("`channels: {%q: {enabled: true}}` in the config", channel)
}

func describeSetting(kind string, value any) []string {
	members, _ := value.(config.Tree)
	switch kind {
	case importer.KindServer:
		args, _ := members["args"].([]any)
		return []string{strings.TrimSpace(fmt.Sprintln(append([]any{cmp.Or(members["command"], members["url"])}, args...)...))}
	case importer.KindModel:
		notes := []string{fmt.Sprint(cmp.Or[any](members["baseUrl"], "at its usual address"))}
		if api, named := members["api"].(string); named && !llm.Speaks(api) {
			notes = append(notes, "its models will not answer, as Chela does not speak "+api)
		}
		return notes
	case importer.KindSetting:
		return []string{string(hook.Payload(value))}
	}
	return nil
}

// store lays settings under those that the owner has, with their secrets in the vault.
func (p *planner) store(settings config.Tree, secrets map[vault.Ref]string) (err error) {
	for ref, secret := range secrets {
		err = errors.Join(err, p.Plugins.Vault.Set(ref, secret))
	}
	if err == nil {
		err = p.Plugins.Settings.Change(func(overlay config.Tree) config.Tree { return config.Merge(settings, overlay) })
	}
	if err != nil {
		_, undoErr := p.Plugins.Vault.Delete(func(ref vault.Ref) bool { return secrets[ref] != "" })
		err = errors.Join(err, undoErr)
	}
	return err
}

func seal(part config.Tree) (stored config.Tree, secrets map[vault.Ref]string) {
	secrets = map[vault.Ref]string{}
	return config.MapLeaves(part, func(leaf any, path []string) any {
		if secret, ok := leaf.(importer.Secret); ok && secret != "" {
			secrets[SealedKey(strings.Join(path, "."))] = string(secret)
			return config.Sealed
		}
		return leaf
	}), secrets
}

func unresolvedIn(part config.Tree) (err error) {
	config.MapLeaves(part, func(leaf any, _ []string) any {
		if why, ok := leaf.(importer.Unresolved); ok {
			err = errors.New(string(why))
		}
		return leaf
	})
	return err
}

// pathsIn gives the texts that are paths, by their keys.
func pathsIn(part config.Tree) map[string]string {
	paths := map[string]string{}
	config.MapLeaves(part, func(leaf any, path []string) any {
		if written, _ := leaf.(string); filepath.IsAbs(written) || strings.HasPrefix(written, "~") {
			paths[strings.Join(path, ".")], _ = home.Resolve(".", written)
		}
		return leaf
	})
	return paths
}

func (p *planner) pathsIntoSource(part config.Tree) map[string]string {
	paths := pathsIn(part)
	maps.DeleteFunc(paths, func(_, path string) bool { return !home.Contains(p.source.Dir, home.RealPath(path)) })
	return paths
}

// dropPathsIntoSource keeps a plugin from being granted the other gateway's files, which it would then change.
func (p *planner) dropPathsIntoSource(part config.Tree) (config.Tree, []string) {
	paths := p.pathsIntoSource(part)
	if len(paths) == 0 {
		return part, nil
	}
	kept := config.MapLeaves(part, func(leaf any, path []string) any {
		if paths[strings.Join(path, ".")] != "" {
			return nil
		}
		return leaf
	})
	keys := slices.Sorted(maps.Keys(paths))
	for _, key := range keys {
		kept = config.Without(kept, strings.Split(key, ".")...)
	}
	return kept, []string{fmt.Sprintf("without %s, which leads into %s", listed(keys), p.source.Dir)}
}
