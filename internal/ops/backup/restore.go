package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/store"
)

// restoredConfig is where the archive's config goes when the present one has to stay.
const restoredConfig = "chela.from-backup.json"

// A Restore replaces the state with an archive's. No gateway may be running in the state folder.
type Restore struct {
	File  string
	State home.Dir
	// Target gets the unpacked archive, and returns the URL of the Postgres to fill, or "" for SQLite.
	Target func(unpacked home.Dir) (url string, keepConfig bool, err error)
	// Confirm is asked before anything is replaced.
	Confirm func(what string) error
}

// Run changes nothing until it has read and checked the whole archive, and keeps all that it replaces.
func (r Restore) Run(ctx context.Context) (Report, error) {
	report := Report{File: r.File, Store: r.State.Database(), Notes: []string{}}
	scratch, err := os.MkdirTemp(string(r.State), scratchPrefix)
	if err != nil {
		return report, err
	}
	defer os.RemoveAll(scratch)
	unpacked := home.Dir(scratch)
	if report.Files, err = r.unpack(ctx, unpacked); err != nil {
		return report, fmt.Errorf("cannot restore %s, and nothing was changed: %w", r.File, err)
	}
	url, keepConfig, err := r.Target(unpacked)
	if err != nil {
		return report, err
	}
	old, err := contents(r.State)
	if err != nil {
		return report, err
	}
	if keepConfig {
		old = slices.DeleteFunc(old, func(name string) bool { return r.State.Path(name) == r.State.Config() })
		if os.Rename(unpacked.Config(), unpacked.Path(restoredConfig)) == nil {
			report.note("%s stays, as it names another store than the backup's. That one's config is now %s.", r.State.Config(), r.State.Path(restoredConfig))
		}
	}
	if _, err := os.Lstat(unpacked.Path(outsideFolder)); err == nil {
		report.note("What lay outside the state folder is in %s, under the time of the backup and its old path. Move it back yourself.", r.State.Path(outsideFolder))
	}
	job := replacement{Restore: r, unpacked: unpacked, old: old, report: &report}
	if url == "" {
		err = job.intoSQLite()
	} else {
		err = job.intoPostgres(ctx, url)
	}
	return report, err
}

func (r Restore) unpack(ctx context.Context, into home.Dir) (files int, err error) {
	in, err := os.Open(r.File)
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	defer in.Close()
	files, err = unpack(ctx, in, string(into))
	if _, isOurs := errors.AsType[*fs.PathError](err); isOurs || errors.Is(err, errNotABackup) || ctx.Err() != nil {
		return 0, errors.Join(err, ctx.Err())
	} else if err != nil {
		return 0, fmt.Errorf("it is damaged or cut short (%w)", err)
	}
	path := home.Dir(home.RealPath(string(into))).Database()
	if info, err := os.Lstat(path); err != nil || info.Size() == 0 || home.RealPath(path) != path {
		return 0, errors.New("it has no database")
	}
	if err := os.Chmod(path, 0o600); err != nil { // SQLite makes a snapshot that all may read.
		return 0, err
	}
	db, err := store.Open(into.Database())
	if err != nil {
		return 0, err
	}
	return files, errors.Join(db.Verify(), db.Close())
}

type replacement struct {
	Restore
	unpacked home.Dir
	// old are the entries of the state folder that make way.
	old    []string
	report *Report
}

func (j replacement) intoSQLite() error {
	if _, err := os.Stat(j.State.Database()); err == nil {
		if db, err := store.Open(j.State.Database()); err == nil { // It may be its damage that is being mended.
			if err := errors.Join(checkUnused(db), db.Close()); err != nil {
				return err
			}
		}
	}
	if err := j.confirm(); err != nil {
		return err
	}
	return j.swap(func() error { return nil })
}

func (j replacement) intoPostgres(ctx context.Context, url string) error {
	db, err := store.Open(url)
	if err != nil {
		return err
	}
	defer db.Close()
	j.report.Store = db.Name()
	empty, err := db.Empty()
	if err = errors.Join(err, checkUnused(db)); err != nil {
		return err
	}
	if empty {
		err = j.confirm()
	} else if err = j.confirm("all that is in " + db.Name()); err == nil {
		_, err = Create(ctx, filepath.Join(j.report.Replaced, DefaultName()), j.State, db)
	}
	if err != nil {
		return err
	}
	// The file stays behind in the scratch folder, or it would pass for the store if store.url were ever lost.
	snapshot := j.unpacked.Path(scratchPrefix + "database")
	if err := os.Rename(j.unpacked.Database(), snapshot); err != nil {
		return err
	}
	source, err := store.Open(snapshot)
	if err != nil {
		return err
	}
	defer source.Close()
	return j.swap(func() error { return db.ReplaceWith(ctx, source) })
}

func checkUnused(db *store.Store) error {
	peers, err := db.Peers()
	if peers > 0 {
		return fmt.Errorf("%s is in use by other gateways or commands (%d); stop them first", db.Name(), peers)
	}
	return err
}

// confirm asks if anything would be replaced, and makes the folder that is to keep it.
func (j replacement) confirm(what ...string) (err error) {
	if slices.ContainsFunc(j.old, func(name string) bool {
		entries, err := os.ReadDir(j.State.Path(name))
		return err != nil || len(entries) > 0
	}) {
		what = append(what, "the state in "+string(j.State))
	}
	if len(what) == 0 {
		return nil
	}
	if err := j.Confirm(strings.Join(what, " and ")); err != nil {
		return err
	}
	if err := os.MkdirAll(j.State.Path(replacedFolder), 0o700); err != nil {
		return err
	}
	j.report.Replaced, err = os.MkdirTemp(j.State.Path(replacedFolder), time.Now().Format(timeInName)+"-")
	return err
}

// swap moves the old entries out and the new ones in, and undoes that if it or the last step fails.
func (j replacement) swap(last func() error) error {
	aside := j.report.Replaced
	if aside == "" { // There are only empty folders.
		aside = j.unpacked.Path(scratchPrefix + "empty")
	}
	fresh, err := contents(j.unpacked)
	if err = errors.Join(err, os.MkdirAll(aside, 0o700)); err != nil {
		return err
	}
	var moves [][2]string
	for _, name := range j.old {
		moves = append(moves, [2]string{j.State.Path(name), filepath.Join(aside, name)})
	}
	for _, name := range fresh {
		moves = append(moves, [2]string{j.unpacked.Path(name), j.State.Path(name)})
	}
	done := 0
	for err == nil && done < len(moves) {
		if err = os.Rename(moves[done][0], moves[done][1]); err == nil {
			done++
		}
	}
	if err == nil {
		err = last()
	}
	if err == nil {
		return nil
	}
	for _, move := range slices.Backward(moves[:done]) {
		if undoErr := os.Rename(move[1], move[0]); undoErr != nil {
			return fmt.Errorf("%w; the old state could not be put back, and is in %s: %w", err, aside, undoErr)
		}
	}
	return fmt.Errorf("%w; nothing was changed", err)
}
