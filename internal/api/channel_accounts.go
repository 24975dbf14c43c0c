package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/channel"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/secret/vault"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/text"
)

var accountName = text.Pattern(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// place gives an account's name, and its path below "channels".
func (p ChannelParams) place() (accountID string, path []string, err error) {
	accountID, path = cmp.Or(p.AccountID, host.DefaultAccount), []string{p.Channel}
	if !accountName().MatchString(accountID) {
		return "", nil, invalid("an account's name has only small letters, digits, - and _")
	} else if accountID != host.DefaultAccount {
		path = append(path, "accounts", accountID)
	}
	return accountID, path, nil
}

// add has the service check the settings, and stores nothing unless it accepts them.
func (c *Channels) add(ctx context.Context, _ Call, params ChannelParams) (channel.Status, error) {
	status := channel.Status{Channel: params.Channel}
	accountID, path, err := params.place()
	if err != nil {
		return status, err
	}
	inForce := config.Tree{params.Channel: c.Host.Config().Channels[params.Channel]}
	if enabled, _ := config.Get(inForce, append(path, "enabled")...); enabled == false {
		err = c.notInFile(append(path, "enabled")...)
	} else if params.Resume {
		return status, nil
	}
	if err != nil {
		return status, err
	}
	if params.Settings, err = sharedSettings(params.Settings); err != nil {
		return status, err
	}
	stored, secrets := config.Tree{"enabled": true}, map[string]string{}
	for key, value := range params.Settings {
		if err := c.notInFile(append(path, key)...); err != nil {
			return status, err
		}
		if secret, isText := value.(string); isText && redact.NamesSecret(key) {
			c.Redactor.AddLikely(secret)
			secrets[host.AccountSecret(params.Channel, accountID)+key] = secret
		} else {
			stored[key] = value
		}
	}
	tried := config.Merge(inForce, config.With(nil, config.Merge(params.Settings, config.Tree{"enabled": true}), path...))
	account, err := c.Host.TryAccount(ctx, params.Channel, accountID, tried[params.Channel].(config.Tree))
	if err != nil {
		return status, invalid("%v", err)
	}
	status.Bot, err = channel.Check(ctx, account)
	if _, unreachable := errors.AsType[net.Error](err); unreachable {
		return status, invalid("%s was not added: %v; check the service's address, and this machine's network", params.Channel, err)
	} else if err != nil {
		return status, invalid("%s was not added: %v", params.Channel, err)
	}
	for name, secret := range secrets {
		if err := c.Vault.Set(vault.Ref{Scope: account.Plugin, Name: name}, secret); err != nil {
			return status, err
		}
	}
	err = c.Settings.Change(func(overlay config.Tree) config.Tree {
		return config.Merge(overlay, config.With(nil, stored, append([]string{"channels"}, path...)...))
	})
	if status.AccountID, status.State = accountID, channel.StateStopped; c.Serving {
		status.State = channel.StateConnecting
	}
	status.Error = c.Misnamed(account)
	c.Audit("channel", "", fmt.Sprintf("added %s of %s", accountID, params.Channel))
	return status, err
}

// sharedSettings spells the keys that all channels have as the gateway does, and refuses one that is nearly such a key, as it may be meant to keep people out.
func sharedSettings(settings config.Tree) (config.Tree, error) {
	warnings, _ := config.Decode(settings, &session.ChannelSettings{}) // A wrong value is refused when it is stored.
	if i := slices.IndexFunc(warnings, func(warning string) bool { return strings.Contains(warning, "did you mean") }); i >= 0 {
		return nil, invalid("nothing was added: %s", strings.Replace(warnings[i], " is ignored", "", 1))
	}
	return config.Respell[session.ChannelSettings](settings), nil
}

// remove undoes add. With no account named, it takes the whole channel, and who was let in on it.
func (c *Channels) remove(_ context.Context, _ Call, params ChannelParams) (ChannelParams, error) {
	accountID, path, err := params.place()
	if err != nil {
		return params, err
	} else if params.AccountID == host.DefaultAccount {
		return params, invalid("the default account's settings are the channel's own; name no account to remove the channel")
	} else if err := c.notInFile(path...); err != nil {
		return params, err
	}
	path = append([]string{"channels"}, path...)
	var removed any
	err = c.Settings.Change(func(overlay config.Tree) config.Tree {
		removed, _ = config.Get(overlay, path...)
		return config.Without(overlay, path...)
	})
	if err != nil || removed == nil {
		return params, cmp.Or(err, invalid("%s is not set; `chela channels status` shows what is", strings.Join(path, ".")))
	}
	prefix := host.AccountSecret(params.Channel, params.AccountID)
	if params.AccountID == "" {
		prefix = strings.TrimSuffix(prefix, ".") // Those of every account.
	}
	_, err = c.Vault.Delete(func(ref vault.Ref) bool { return ref.Scope != vault.Owner && strings.HasPrefix(ref.Name, prefix) })
	c.Audit("channel", "", fmt.Sprintf("removed %s of %s", accountID, params.Channel))
	return params, err
}
