package install

import (
	"path/filepath"

	"github.com/chela-gateway/chela/internal/home"
)

// StageFiles stages a plugin that is given as text, by file name, in a folder with the given name.
func StageFiles(state home.Dir, folder string, files map[string]string) (*Staged, error) {
	staged, err := newStaging(state)
	if err != nil {
		return nil, err
	}
	staged.Dir = staged.path("plugin", folder)
	for name, content := range files {
		if err := home.WriteFile(filepath.Join(staged.Dir, name), []byte(content)); err != nil {
			staged.Discard()
			return nil, err
		}
	}
	return staged, nil
}
