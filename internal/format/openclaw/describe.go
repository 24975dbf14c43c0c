package openclaw

import (
	"errors"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/host"
)

// Describe reads a manifest in OpenClaw's shape for another format, and so asks for no schema and no JavaScript.
func Describe(file string) (host.Manifest, error) {
	var m manifest
	err := decodeFile(file, &m)
	described := m.describe(packageFile{})
	described.Engine = ""
	addSkills(&described, filepath.Dir(file), m.Skills)
	return described, err
}

// HasCode reports whether a folder has, or means to have, an entry file in JavaScript.
func HasCode(dir string) bool {
	pkg, pkgErr := readPackage(dir)
	_, err := pkg.entries(dir)
	return pkgErr != nil || !errors.Is(err, errNoEntry)
}
