package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/install/archive"
)

const (
	modeLink      = "120000"
	modeSubmodule = "160000"
)

type entry struct {
	mode, object, name string
}

// list gives the files at or below a path. A few small trees can stand for billions, so it stops at the budget.
func (r Repository) list(ctx context.Context, commit, path string, budget *archive.Budget) (entries []entry, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := r.command(ctx, "ls-tree", "-r", "-l", "-z", commit, "--", path)
	pipe, err := cmd.StdoutPipe()
	if err := cmp.Or(err, cmd.Start()); err != nil {
		return nil, err
	}
	for lines := bufio.NewReader(pipe); err == nil; {
		line, end := lines.ReadString(0)
		if end != nil {
			return entries, cmd.Wait()
		}
		about, name, _ := strings.Cut(strings.TrimSuffix(line, "\x00"), "\t")
		fields := append(strings.Fields(about), "", "", "", "")
		size, _ := strconv.ParseInt(fields[3], 10, 64) // A submodule has none.
		entries, err = append(entries, entry{fields[0], fields[2], name}), budget.Spend(size)
		if !filepath.IsLocal(name) {
			err = fmt.Errorf("its entry %q leads out of its folder", name)
		}
	}
	stop()
	_ = cmd.Wait() // We ended it.
	return nil, err
}

// ReadFile reads one plain file of a commit.
func (r Repository) ReadFile(ctx context.Context, commit, name string, limit int64) ([]byte, error) {
	entries, err := r.list(ctx, commit, name, &archive.Budget{MaxFiles: 1, MaxBytes: limit})
	switch {
	case errors.Is(err, archive.ErrTooLarge):
		return nil, fmt.Errorf("%s is not a file of at most %d MiB", name, limit>>20)
	case err != nil:
		return nil, err
	case len(entries) == 0 || entries[0].mode == modeLink:
		return nil, fs.ErrNotExist
	}
	return output(ctx, r.command(ctx, "cat-file", "blob", entries[0].object))
}

// Checkout fills a new folder with at least one folder of a commit, each file at its path, and names
// the submodules that it leaves out there. Where links are involved it takes all, since they may lead anywhere in it.
func (r Repository) Checkout(ctx context.Context, commit, folder, into string, limits archive.Limits) (submodules []string, err error) {
	entries, err := r.list(ctx, commit, folder, limits.Budget())
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if e.mode == modeSubmodule {
			submodules = append(submodules, e.name)
		}
	}
	if folder != "." && (len(entries) == 0 || slices.ContainsFunc(entries, func(e entry) bool { return e.mode == modeLink })) {
		folder = "."
		if entries, err = r.list(ctx, commit, folder, limits.Budget()); err != nil {
			return nil, err
		}
	}
	if err := os.Mkdir(into, 0o700); err != nil || len(entries) == 0 {
		return nil, err
	}
	cmd := r.command(ctx, "checkout", "--quiet", commit, "--", folder)
	cmd.Dir, cmd.Env = into, append(cmd.Env, "GIT_WORK_TREE="+into, "GIT_INDEX_FILE="+into+".index")
	_, err = output(ctx, cmd)
	return submodules, err
}
