package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/install/npm"
)

// ReceiptName is in the plugin's folder, so that it is replaced in the same step as the code that it describes.
const ReceiptName = ".chela-install.json"

// A Receipt says where a plugin's folder came from.
type Receipt struct {
	// Kind is empty for a folder that was put in place by hand.
	Kind   Kind   `json:"kind"`
	Source string `json:"source"`
	// Follows is the source to ask for a newer version. It is empty if the owner pinned this one.
	Follows string `json:"follows,omitempty"`
	// Origin is the same for all versions from one repository, address or marketplace, and is empty for other sources.
	Origin string `json:"origin,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Wrapper is the name of the folder that an archive had everything in, if it had one.
	Wrapper string `json:"-"`
	// Package and Version are the registry's word for a plugin from npm, and its own package.json's for any other.
	Package string `json:"package,omitempty"`
	Version string `json:"version,omitempty"`
	// VersionNamed is true if the owner asked for just this version.
	VersionNamed bool `json:"versionNamed,omitempty"`
	// Notes are what came up in fetching it and its dependencies.
	Notes []string `json:"notes,omitempty"`
}

func (r Receipt) write(dir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return replaceFile(dir, ReceiptName, data)
}

// replaceFile replaces whatever the package itself had under that name, which could be a link.
func replaceFile(dir, name string, data []byte) error {
	file := filepath.Join(dir, name)
	if err := os.RemoveAll(file); err != nil {
		return err
	}
	return os.WriteFile(file, append(data, '\n'), 0o644)
}

// ReadReceipt gives what is known of a plugin's folder.
func ReadReceipt(dir string) (r Receipt) {
	if data, err := os.ReadFile(filepath.Join(dir, ReceiptName)); err == nil {
		_ = json.Unmarshal(data, &r) // A damaged one counts as none.
	}
	pkg, _ := npm.ReadManifest(dir)
	r.Source, r.Package, r.Version = cmp.Or(r.Source, dir), cmp.Or(r.Package, pkg.Name), cmp.Or(r.Version, pkg.Version)
	return r
}

// MayReplace says why a plugin must not take the place of an installed one with its id, if it must not.
// Any package can claim any id, and with the id come the secrets and the grants. A folder is the owner's own.
func (r Receipt) MayReplace(old Receipt, id string, downgrade bool) error {
	otherOrigin := r.Origin != old.Origin && (r.Origin != "" || r.Kind == Npm)
	if otherOrigin || r.Package != old.Package && (r.Kind == Npm || r.Kind == Archive && old.Kind == Npm) {
		return fmt.Errorf("its id, %s, belongs to the plugin from %s, whose secrets and grants it would take over; run `chela plugins uninstall %[1]s` first", id, old.Source)
	}
	if !npm.Older(r.Version, old.Version) || downgrade || r.VersionNamed {
		return nil
	}
	how := "add --downgrade"
	if r.Kind == Npm {
		how = fmt.Sprintf("run `chela plugins install %s`", r.Source)
	}
	return fmt.Errorf("%s is older than the installed %s; to go back to it, %s", r.Version, old.Version, how)
}
