package vault

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/store"
)

// A disk is what outlasts a vault.
type disk struct {
	db      *store.Store
	keyFile string
}

func newDisk(t testing.TB) disk {
	t.Setenv(KeyVariable, "")
	dir := t.TempDir()
	db, err := store.Open(filepath.Join(dir, "chela.db"))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return disk{db, filepath.Join(dir, "vault.key")}
}

func (d disk) open(t rapid.TB) *Vault {
	v, err := Open(d.db, d.keyFile, &redact.Set{})
	must(t, err)
	return v
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func all(Ref) bool { return true }

func TestVaultKeepsEachScopeOverARestart(t *testing.T) {
	d := newDisk(t)
	scopes := []string{Owner, "a", "ab"}
	rapid.Check(t, func(t *rapid.T) {
		v, want := d.open(t), map[string]map[string]string{Owner: {}, "a": {}, "ab": {}}
		_, err := v.Delete(all)
		must(t, err)
		for range rapid.IntRange(1, 6).Draw(t, "steps") {
			ref := Ref{rapid.SampledFrom(scopes).Draw(t, "scope"), rapid.SampledFrom([]string{"b", "bc", "c"}).Draw(t, "name")}
			if value := string(rapid.SliceOf(rapid.Byte()).Draw(t, "value")); value != "" {
				want[ref.Scope][ref.Name], err = value, v.Set(ref, value)
			} else {
				delete(want[ref.Scope], ref.Name)
				_, err = v.Delete(func(stored Ref) bool { return stored == ref })
			}
			must(t, err)
		}
		for _, scope := range scopes {
			if got := d.open(t).Scope(scope); !maps.Equal(got, want[scope]) {
				t.Fatalf("scope %q has %q; want %q", scope, got, want[scope])
			}
		}
	})
}

func TestSecretCannotBeMovedToAnotherPlugin(t *testing.T) {
	d := newDisk(t)
	must(t, d.open(t).Set(Ref{"bank", "KEY"}, "the value"))
	stored, err := d.db.Secrets()
	must(t, err)
	must(t, d.db.PutSecret(store.SealedSecret{Scope: "thief", Name: "KEY", Sealed: stored[0].Sealed}))
	if v := d.open(t); len(v.Scope("thief")) > 0 || v.Scope("bank")["KEY"] != "the value" || v.Problem() == nil {
		t.Errorf("the thief has %q, and the problem is %v", v.Scope("thief"), v.Problem())
	}
}

func TestNothingIsSealedWithASecondKey(t *testing.T) {
	d := newDisk(t)
	running := d.open(t)
	must(t, running.Set(Ref{Name: "OLD"}, "the value"))
	must(t, os.Remove(d.keyFile))
	restarted := d.open(t)
	for name, v := range map[string]*Vault{"running": running, "restarted": restarted} {
		if err := v.Set(Ref{Name: "NEW"}, "the value"); err == nil || !strings.Contains(err.Error(), d.keyFile) {
			t.Errorf("the %s vault gave %v", name, err)
		}
	}
	_, err := restarted.Delete(all)
	must(t, err)
	must(t, restarted.Set(Ref{Name: "NEW"}, "the value"))
}

func TestVaultRefusesBadSizesAndWeakKeys(t *testing.T) {
	v := newDisk(t).open(t)
	for _, size := range []int{0, maxValueBytes + 1} {
		if v.Set(Ref{Name: "KEY"}, strings.Repeat("x", size)) == nil {
			t.Errorf("it took %d bytes", size)
		}
	}
	t.Setenv(KeyVariable, "guessable")
	if v.Set(Ref{Name: "KEY"}, "the value") == nil {
		t.Error("it took a short key")
	}
}

func FuzzDamagedSecretIsUnreadable(f *testing.F) {
	for _, seed := range []string{"", "!", "AAAA", strings.Repeat("A", 64)} {
		f.Add(seed)
	}
	d := newDisk(f)
	must(f, d.open(f).Set(Ref{Name: "SOUND"}, "the value"))
	f.Fuzz(func(t *testing.T, sealed string) {
		if d.db.PutSecret(store.SealedSecret{Name: "DAMAGED", Sealed: sealed}) != nil {
			return
		}
		if v := d.open(t); !maps.Equal(v.Scope(Owner), map[string]string{"SOUND": "the value"}) || len(v.List()) != 2 || v.Problem() == nil {
			t.Fatalf("it has %q, and the problem is %v", v.Scope(Owner), v.Problem())
		}
	})
}
