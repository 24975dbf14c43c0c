// Package backup puts a gateway's state into one archive, and brings it back.
//
// The archive is a gzipped tar of the state folder. Its database is a SQLite file, whichever kind the gateway uses.
package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/store"
)

const (
	// marker is the archive's first entry. Its number goes up if the layout changes.
	marker = "chela-backup-1"
	// outsideFolder has what lay outside the state folder, and replacedFolder what each restore displaced.
	outsideFolder  = "outside"
	replacedFolder = "replaced"

	namePrefix    = "chela-backup-"
	scratchPrefix = "." + namePrefix
	timeInName    = "20060102-150405"
)

// DefaultName is that of a backup made now.
func DefaultName() string { return namePrefix + time.Now().Format(timeInName) + ".tar.gz" }

// A Report says what was done.
type Report struct {
	File  string `json:"file"`
	Store string `json:"store"`
	Files int    `json:"files"`
	// Replaced is the folder that keeps what a restore displaced.
	Replaced string   `json:"replaced,omitempty"`
	Notes    []string `json:"notes"`
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// contents lists the entries of the state folder that a backup has and a restore replaces: all but what is known to be dispensable.
func contents(state home.Dir) (names []string, err error) {
	dispensable := []string{filepath.Base(state.Cache()), filepath.Base(state.Trash()), filepath.Base(filepath.Dir(state.Log())), replacedFolder}
	entries, err := os.ReadDir(string(state))
	for _, entry := range entries {
		name := entry.Name()
		if !slices.Contains(dispensable, name) && name != home.LockFile && name != home.ContactFile && !strings.HasPrefix(strings.TrimPrefix(name, "."), namePrefix) {
			names = append(names, name)
		}
	}
	return names, err
}

// Create writes a new archive, readable by its owner alone. Also are files and folders to include even if they lie outside the state folder.
func Create(ctx context.Context, file string, state home.Dir, db *store.Store, also ...string) (Report, error) {
	report := Report{File: file, Store: db.Name(), Notes: []string{}}
	if _, err := os.Lstat(file); err == nil {
		return report, fmt.Errorf("%s exists; name a new file", file)
	}
	scratch, err := os.MkdirTemp(filepath.Dir(file), scratchPrefix)
	if err != nil {
		return report, fmt.Errorf("cannot write %s: %w", file, errors.Unwrap(err))
	}
	defer os.RemoveAll(scratch)
	snapshot, unfinished := filepath.Join(scratch, "snapshot"), filepath.Join(scratch, "archive")
	// The database goes first: the key of any secret in it is on disk by then.
	if err := db.Snapshot(ctx, snapshot); err != nil {
		return report, fmt.Errorf("copy %s: %w", db.Name(), err)
	}
	err = pack(ctx, unfinished, &report, func(p *packer) error {
		database := state.Database()
		_, notALink := os.Readlink(filepath.Dir(database))
		p.skip = func(path string) bool {
			// The snapshot's folder takes the place of a link to the database's.
			return strings.HasPrefix(path, database) || path == filepath.Dir(database) && notALink == nil || filepath.Base(path) == filepath.Base(scratch)
		}
		return errors.Join(p.addState(state), p.add(snapshot, relative(state, database)), p.addOutside(state, also))
	})
	if err != nil {
		return report, fmt.Errorf("write %s: %w", file, err)
	}
	return report, os.Rename(unfinished, file)
}

func relative(state home.Dir, path string) string {
	name, _ := filepath.Rel(string(state), path)
	return filepath.ToSlash(name)
}

func (p *packer) addState(state home.Dir) error {
	names, err := contents(state)
	for _, name := range names {
		if err == nil {
			err = p.add(state.Path(name), name)
		}
	}
	return err
}

// addOutside keeps each under its full path, which tells the owner where it belongs.
func (p *packer) addOutside(state home.Dir, paths []string) error {
	covered := []string{home.RealPath(string(state))}
	folder := outsideFolder + "/" + time.Now().Format(timeInName+".000") // An earlier restore may have left the same paths there.
	for _, path := range paths {
		path = home.RealPath(path)
		if slices.ContainsFunc(covered, func(dir string) bool { return home.Contains(dir, path) }) {
			continue
		}
		covered = append(covered, path)
		if err := p.add(path, folder+filepath.ToSlash(path[len(filepath.VolumeName(path)):])); err != nil {
			return err
		}
	}
	return nil
}
