package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/install/npm/npmtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folderOf(t *testing.T, files npmtest.Files) string {
	dir := t.TempDir()
	for name, content := range files {
		must(t, home.WriteFile(filepath.Join(dir, name), []byte(content)))
	}
	return dir
}

func stageVersion(t *testing.T, state home.Dir, version string) *Staged {
	t.Helper()
	source := Source{Kind: Folder, Path: folderOf(t, npmtest.Files{"package.json": npmtest.PackageJSON(t, "a@"+version, "")})}
	staged, err := Stage(t.Context(), state, Request{Source: source})
	must(t, err)
	t.Cleanup(staged.Discard)
	return staged
}

func TestACommitThatCannotBeRecordedIsUndone_P5(t *testing.T) {
	state := home.Dir(t.TempDir())
	destination := filepath.Join(state.Extensions(), "a")
	for _, step := range []struct {
		version            string
		recording          error
		installed, trashed string
	}{
		{"1.0.0", os.ErrPermission, "", ""},
		{"1.0.0", nil, "1.0.0", ""},
		{"2.0.0", os.ErrPermission, "1.0.0", ""},
		{"2.0.0", nil, "2.0.0", "1.0.0"},
	} {
		err := stageVersion(t, state, step.version).Commit(destination, func() error { return step.recording })
		installed, trashed := ReadReceipt(destination).Version, ReadReceipt(trashFor(state, destination)).Version
		if !errors.Is(err, step.recording) || installed != step.installed || trashed != step.trashed {
			t.Fatalf("%+v: got %v, with %q installed and %q in the trash", step, err, installed, trashed)
		}
	}
}

func TestOnlyStagingsThatNobodyHoldsAreSwept(t *testing.T) {
	state := home.Dir(t.TempDir())
	first := stageVersion(t, state, "1.0.0")
	stageVersion(t, state, "1.0.0").Discard()
	_, err := Reopen(state, first.Name)
	must(t, err)
	if _, err := Reopen(state, "0/../"+stagingPrefix+first.Name); !errors.Is(err, ErrNotStaged) {
		t.Fatalf("a path for a name gave %v", err)
	}
	must(t, first.inUse.Unlock()) // As a crash would.
	stageVersion(t, state, "1.0.0")
	if _, err := Reopen(state, first.Name); !errors.Is(err, ErrNotStaged) {
		t.Fatalf("an abandoned staging gave %v", err)
	}
}

func TestSources(t *testing.T) {
	t.Chdir(folderOf(t, npmtest.Files{"here/index.ts": "", "a.TAR.GZ": "", "notes": ""}))
	for typed, want := range map[string]string{
		"here": "folder here", "npm:here": "npm here", "a.TAR.GZ": "archive a", "notes": "npm notes", "@s/a@^1": "npm a",
		"./notes": "is not a folder", "./gone": "does not exist", "dir/gone": "does not exist", "gone.zip": "does not exist",
		"https://host.invalid/a.tgz": "archive a", "two words": "not a valid package name", "": "name an npm package",
	} {
		source, err := ParseSource(typed)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(source.Kind, " ", source.FolderName())
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestAnAddonIsPrebuiltOnlyWithABinaryForThisMachine_P4(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	binary, err := os.ReadFile(self)
	must(t, err)
	got := SurveyOf(folderOf(t, npmtest.Files{
		"package.json":                          "{}",
		"node_modules/foreign/package.json":     npmtest.PackageJSON(t, "foreign@1.0.0", ""),
		"node_modules/foreign/prebuilt/x.node":  "MZ",
		"node_modules/split/package.json":       npmtest.PackageJSON(t, "split@1.0.0", `optionalDependencies: {"@split/here": "1"}`),
		"node_modules/split/binding.gyp":        "",
		"node_modules/@split/here/package.json": npmtest.PackageJSON(t, "@split/here@1.0.0", ""),
		"node_modules/@split/here/x.node":       string(binary[:1024]),
	})).Addons
	if want := []Addon{
		{Package: "@split/here@1.0.0", Prebuilt: true}, {Package: "foreign@1.0.0"},
		{Package: "split@1.0.0", Prebuilt: true, Build: "split", Command: "node-gyp rebuild"},
	}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
