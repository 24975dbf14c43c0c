// Package published fetches published plugins, for the conformance run and the benchmark.
package published

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/install/npm"
)

// failureSuffix names the file that says why a folder is not there.
const failureSuffix = ".failure"

func folderOf(source, downloads string) string {
	return filepath.Join(downloads, strings.NewReplacer("npm:", "", "/", "+").Replace(source))
}

// Find returns the folder that [Download] has filled, or else why it could not.
func Find(source, downloads string) (folder string, err error) {
	folder = folderOf(source, downloads)
	if _, err := os.Stat(folder); err != nil {
		cause, _ := os.ReadFile(folder + failureSuffix)
		return "", errors.New(cmp.Or(string(cause), err.Error()))
	}
	return folder, nil
}

// Download fetches a plugin and its dependencies with Chela's installer, which runs none of their code.
func Download(ctx context.Context, name, downloads string) error {
	folder := folderOf(name, downloads)
	if _, err := os.Stat(folder); err == nil {
		return nil
	}
	source, sourceErr := install.ParseSource(name)
	settings, settingsErr := npm.UserSettings()
	if err := cmp.Or(sourceErr, settingsErr); err != nil {
		return err
	}
	staged, err := install.Stage(ctx, home.Dir(filepath.Join(downloads, "state")), install.Request{
		Source: source, Npm: settings, Progress: func(line string) { fmt.Fprintln(os.Stderr, line) },
	})
	if err != nil {
		return cmp.Or(ctx.Err(), os.WriteFile(folder+failureSuffix, []byte(withoutRegistries(err.Error(), settings)), 0o600))
	}
	defer staged.Discard()
	// With no node_modules, installing the folder would go to the registry again.
	return cmp.Or(os.MkdirAll(filepath.Join(staged.Dir, "node_modules"), 0o700), os.Rename(staged.Dir, folder))
}

// withoutRegistries keeps the addresses of somebody's own registries out of the report.
func withoutRegistries(text string, settings npm.Settings) string {
	for _, value := range settings {
		if address, err := url.Parse(value); err == nil && address.Host != "" {
			text = strings.ReplaceAll(text, address.Host, "REGISTRY")
		}
	}
	return text
}
