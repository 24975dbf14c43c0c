package memory

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/store/storetest"
	"github.com/chela-gateway/chela/plugin"
)

type failer interface{ Fatal(...any) }

func must(t failer, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func newPlugin(t *testing.T, location string) *Plugin {
	db, err := store.Open(location)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return &Plugin{Store: db, Mask: func(text string) string { return text }}
}

// consolidated puts notes on an empty shelf, and returns what is left of them, oldest first.
func consolidated(t failer, p *Plugin, run *testing.T, shelf store.Shelf, notes ...string) (left []string) {
	for _, note := range notes {
		_, err := p.Store.Remember(store.Memory{Shelf: shelf, Body: note})
		must(t, err)
	}
	tidied, err := Consolidate(run.Context(), p.Store)
	must(t, err)
	again, err := Consolidate(run.Context(), p.Store)
	must(t, err)
	memories, err := p.Store.Memories(shelf, 1000)
	must(t, err)
	for _, memory := range slices.Backward(memories) {
		left = append(left, memory.Body)
		_, err := p.Store.Forget(shelf.Audience, memory.ID)
		must(t, err)
	}
	if len(left)+tidied.Removed+tidied.Merged != len(notes) || again != (Tidied{}) {
		t.Fatal("miscounted:", tidied, again, left)
	}
	return left
}

func TestConsolidationRemovesRepeatsAndJoinsNotes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		p := newPlugin(t, location)
		_, err := p.Store.Remember(store.Memory{Shelf: store.Shelf{Audience: "another", Scope: notesScope}, Body: "The user prefers dark mode."})
		must(t, err)
		notes := []string{"user prefers  dark mode", "Trip to Oslo. The hotel is Bristol.", "The user prefers dark mode.", "Trip to Oslo", "trip to Oslo. It costs 900."}
		for scope, want := range map[string][]string{
			notesScope: {"The user prefers dark mode.", "Trip to Oslo.\n- The hotel is Bristol.\n- It costs 900."},
			"db_cache": notes[1:],
		} {
			if left := consolidated(t, p, t, store.Shelf{Audience: "me", Scope: scope}, notes...); !slices.Equal(left, want) {
				t.Errorf("%s: left %q", scope, left)
			}
		}
	})
}

func TestConsolidationLosesNoDistinctFact(t *testing.T) {
	p := newPlugin(t, storetest.SQLite(t))
	pick := func(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "part") }
	rapid.Check(t, func(draw *rapid.T) {
		var notes, facts []string
		for range rapid.IntRange(1, 30).Draw(draw, "notes") {
			fact := pick(draw, "Ann", "Anne", "Bob") + pick(draw, " owes ", " never owes ", " doesn't owe ") + pick(draw, "Ann ", "Bob ") +
				pick(draw, "15 euros", "1.5 euros", "-15 euros", "15 Mb", "15 MB", "十五元", "a Polish", "a polish", "code x1", "code x1!")
			opening := pick(draw, "", "About money. ", "about the money.\n", "Last spring. ")
			facts = append(facts, opening+"|"+fact)
			notes = append(notes, opening+strings.ReplaceAll(fact, " ", pick(draw, " ", "  "))+pick(draw, "", "."))
		}
		left := consolidated(draw, p, t, store.Shelf{Audience: "me", Scope: notesScope}, notes...)
		for _, fact := range facts {
			opening, fact, _ := strings.Cut(fact, "|")
			if !slices.ContainsFunc(left, func(note string) bool {
				return strings.Contains(strings.Join(strings.Fields(note), " "), fact) &&
					strings.Contains(note, "money") == strings.Contains(opening, "money") && strings.Contains(note, "spring") == strings.Contains(opening, "spring")
			}) {
				draw.Fatalf("%q %q is not in %q", opening, fact, left)
			}
		}
	})
}

func TestTheFileIsReadAsPeopleSaveItAndOnlyForTheOwner(t *testing.T) {
	p, workspace := newPlugin(t, storetest.SQLite(t)), t.TempDir()
	owner := plugin.Caller{Owner: true, Workspace: workspace}
	seen := func(caller plugin.Caller) string {
		prompt, _ := p.prompt(t.Context(), caller, "")
		result, err := p.search(t.Context(), caller, searchArgs{Query: "tea"})
		must(t, err)
		return prompt + "|" + result.Content.Text()
	}
	old := time.Now().Add(-time.Hour)
	must(t, os.Chtimes(workspace, old, old))
	const nothing = "|Nothing saved matches."
	if got := seen(owner); got != nothing {
		t.Errorf("with no file: %q", got)
	}
	must(t, os.WriteFile(filepath.Join(workspace, "mEMORY.Md"), []byte("\xff\xfe#\x00\r\x00\n\x00T\x00e\x00a\x00\r\x00\n\x00"), 0o600))
	if got := seen(owner); got != "# Long-term memory (mEMORY.Md)\n\n#\nTea|[mEMORY.Md, line 2] Tea" {
		t.Errorf("the owner: %q", got)
	}
	for _, caller := range []plugin.Caller{{Workspace: workspace}, {Workspace: workspace, Owner: true, Plugin: "x"}} {
		if got := seen(caller); got != nothing {
			t.Errorf("%+v: %q", caller, got)
		}
	}
	owner.Workspace = t.TempDir()
	must(t, os.Symlink(filepath.Join(workspace, "mEMORY.Md"), filepath.Join(owner.Workspace, fileName)))
	if got := seen(owner); strings.Contains(got, "Tea") || !strings.Contains(got, "was not searched") {
		t.Errorf("through a link: %q", got)
	}
}

func TestWhatIsTooMuchIsRefused(t *testing.T) {
	p, guest := newPlugin(t, storetest.SQLite(t)), plugin.Caller{SessionKey: "guest"}
	_, err := p.Store.Remember(slices.Repeat([]store.Memory{{Shelf: store.Shelf{Audience: audienceOf(guest)}}}, maxGuestNotes)...)
	must(t, err)
	for args, want := range map[saveArgs]string{
		{Text: " \x00"}: "from 1 byte", {Text: strings.Repeat("x", maxNoteBytes+1)}: "in parts", {Text: "x", Scope: "a b"}: "a scope is", {Text: "x"}: "forget some",
	} {
		if _, err := p.save(t.Context(), guest, args); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
