package install

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/install/market"
)

var addresses = map[string]string{
	"github:acme/tools":                                 "git https://github.com/acme/tools  .",
	"github:acme/tools.git/a/b#v1.2":                    "git https://github.com/acme/tools v1.2 a/b",
	"https://github.com/acme/tools/":                    "git https://github.com/acme/tools  .",
	"https://github.com/acme/tools/tree/main/a%20b?x=1": "git https://github.com/acme/tools main a b",
	"https://github.com/acme/tools/blob/v2/a/SKILL.md":  "git https://github.com/acme/tools v2 a",
	"https://github.com/acme/tools/archive/main.zip":    "archive https://github.com/acme/tools/archive/main.zip",
	"git+https://git.example/a.git#release/1:plugins/x": "git https://git.example/a.git release/1 plugins/x",
	"git@git.example:team/a.git#:x":                     "git git@git.example:team/a.git  x",
	"ssh://git@git.example:2222/a":                      "git ssh://git@git.example:2222/a  .",
	"marketplace:a@b":                                   "marketplace",
	"github:acme":                                       "is not a GitHub repository",
	"github:acme/tools/../../x":                         "leads out",
	"github:acme/tools#a..b":                            "is not a branch",
	"github:acme/tools#-b":                              "is not a branch",
	"http://git.example/a":                              "is not an https address",
	"git://git.example/a":                               "is not an https address",
	"ssh://-option/a":                                   "is not an https address",
	"ext::x://y":                                        "is not an https address",
	"https://someone:hunter2@git.example/a":             "has credentials",
	"https://hunter2@git.example/a.zip":                 "has credentials",
	"marketplace:../a":                                  "is not a plugin's name",
}

func TestAddresses(t *testing.T) {
	for typed, want := range addresses {
		source, err := ParseSource(" " + typed + "\n")
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(source.Kind, " ", source.URL, " ", source.Ref, " ", source.Folder)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

// checkHarmless fails for a source that git could take for an option, or that leads out of its repository.
func checkHarmless(t rapid.TB, source Source) {
	if source.Kind == Git && (strings.HasPrefix(source.URL, "-") || strings.HasPrefix(source.service(), "-") || strings.HasPrefix(source.Ref, "-") ||
		strings.ContainsAny(source.Ref, ":* ") || !filepath.IsLocal(source.Folder)) || !filepath.IsLocal(source.FolderName()) {
		t.Fatalf("%#v was accepted", source)
	}
}

// checkAddress also makes sure that an update will look where the install did.
func checkAddress(t rapid.TB, typed string) {
	source, err := ParseRemote(typed)
	if err != nil || source.URL == "" {
		return
	}
	checkHarmless(t, source)
	if again, err := ParseRemote(source.String()); err != nil || again != source {
		t.Fatalf("%q is %#v, but as %q it is %#v, %v", typed, source, source, again, err)
	}
}

func TestAnAcceptedAddressIsHarmlessAndReadsBackAlike(t *testing.T) {
	start := rapid.SampledFrom([]string{"github:o/r", "https://github.com/o/r", "git+https://h/r", "https://", "ssh://", "git@", "file:///"})
	piece := rapid.SampledFrom([]string{"a", "-", "/", "..", "#", ":", "@", " ", ".git", ".zip", "/tree/", "%23", "?", `\`})
	rapid.Check(t, func(t *rapid.T) {
		checkAddress(t, start.Draw(t, "start")+strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "pieces"), ""))
	})
}

func FuzzParseRemote(f *testing.F) {
	for typed := range addresses {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) { checkAddress(t, typed) })
}

func FuzzMarketplace(f *testing.F) {
	f.Add(`{"name": "m", "renames": {"a": "a"}, "metadata": {"pluginRoot": "p"}, "plugins": [3, {"name": "b", "source": "b", "tags": [["c"]]},
		{"name": "c", "source": {"source": "github", "repo": "o/r", "path": "d", "ref": "e"}}, {"name": "d", "source": {"source": "url", "url": "git@github.com:o/r"}}]}`)
	f.Fuzz(func(t *testing.T, written string) {
		catalog, _ := market.Parse("marketplace.json", []byte(written))
		catalog.Find("a")
		place := &marketplace{source: Source{Kind: Git, URL: "https://git.example/m", Folder: "."}}
		for _, entry := range catalog.Entries {
			source, err := new(Marketplaces).sourceOf(place, entry)
			if err == nil && source.Kind != Npm && !strings.HasPrefix(source.URL, "http") {
				t.Fatalf("%s may name %#v", entry.Written, source)
			} else if err == nil {
				checkHarmless(t, source)
			}
		}
	})
}
