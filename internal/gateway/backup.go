package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/ops/backup"
	"github.com/chela-gateway/chela/internal/secret/vault"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
)

// Backup writes the state to a new file. It is no method, so that the gateway's token never yields the vault's key.
func Backup(ctx context.Context, options Options, file string) (report backup.Report, err error) {
	if _, err := os.Stat(string(options.Home)); err != nil {
		return report, fmt.Errorf("there is no state to back up: %w", err)
	}
	running, err := Find(ctx, options.Home)
	if err = errors.Join(err, options.Home.Create()); err != nil {
		return report, err
	}
	if running != nil && running.ConfigFile != options.Home.Config() {
		options.ConfigFile = cmp.Or(options.ConfigFile, running.ConfigFile)
	}
	url, err := options.storeURL()
	if err != nil {
		return report, err
	}
	workspaces, err := options.workspaces()
	if err != nil {
		return report, err
	}
	for _, workspace := range workspaces {
		if home.Contains(home.RealPath(workspace), home.RealPath(file)) {
			return report, fmt.Errorf("%s is in a workspace, where an agent could read the secrets in it; name another place", file)
		}
	}
	db, err := store.Open(cmp.Or(url, options.Home.Database()))
	if err != nil {
		return report, err
	}
	report, err = backup.Create(ctx, file, options.Home, db, append(workspaces, options.configPath(), options.Home.VaultKey())...)
	report.Notes = append(report.Notes, "It holds your secrets and conversations, unencrypted. Keep it as safe as the machine itself.")
	if os.Getenv(vault.KeyVariable) != "" {
		report.Notes = append(report.Notes, "The vault's key is in $"+vault.KeyVariable+", and so not in the backup. Keep that too.")
	}
	return report, errors.Join(err, db.Close())
}

func (o Options) workspaces() (folders []string, err error) {
	read, err := readSection[struct {
		Agents session.Settings `json:"agents"`
	}](o.configPath(), "store")
	if err != nil {
		return nil, err
	}
	roster, err := read.Agents.Roster(o.Home)
	if err != nil {
		return nil, err
	}
	for _, id := range roster.IDs() {
		folders = append(folders, roster.Agents[id].Workspace)
	}
	return folders, nil
}

// Restore replaces the state with a backup's. The present config, if there is one, says which store to fill.
func Restore(ctx context.Context, options Options, file string, confirm func(what string) error) (report backup.Report, err error) {
	if err := options.Home.Create(); err != nil {
		return report, err
	}
	if running, err := Find(ctx, options.Home); err != nil || running != nil {
		return report, cmp.Or(err, errors.New("the gateway is running; stop it first with `chela gateway stop`"))
	}
	lock, err := claim(ctx, options.Home)
	if err != nil {
		return report, err
	}
	defer lock.Close()
	return backup.Restore{File: file, State: options.Home, Target: options.restoreTarget, Confirm: confirm}.Run(ctx)
}

func (o Options) restoreTarget(unpacked home.Dir) (url string, keepConfig bool, err error) {
	archived, archivedErr := Options{Home: unpacked}.storeURL()
	if _, err := config.ReadFile(o.configPath()); err != nil && o.ConfigFile != "" {
		return "", false, err
	} else if err != nil {
		return archived, false, archivedErr // The config is missing, or is what needs restoring.
	}
	url, err = o.storeURL()
	return url, o.configPath() == o.Home.Config() && (url != archived || archivedErr != nil), err
}
