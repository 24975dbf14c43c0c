package files

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/plugin"
)

type args map[string]any

// A workspace is a folder and the tools that work in it.
type desk struct {
	plugin.API
	t     *testing.T
	dir   string
	tools map[string]plugin.Tool
}

func newWorkspace(t *testing.T) *desk {
	w := &desk{t: t, dir: filepath.Join(t.TempDir(), "workspace"), tools: map[string]plugin.Tool{}}
	w.must(os.Mkdir(w.dir, 0o700))
	w.must(new(Plugin).Register(w))
	return w
}

func (w *desk) RegisterTool(tool plugin.Tool) { w.tools[tool.Name] = tool }

func (w *desk) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *desk) path(name string) string { return filepath.Join(w.dir, name) }

func (w *desk) put(name, content string) {
	w.must(os.WriteFile(w.path(name), []byte(content), 0o600))
}

func (w *desk) get(name string) string {
	data, err := os.ReadFile(w.path(name))
	w.must(err)
	return string(data)
}

// call returns a tool's text, the type of its image, or its error.
func (w *desk) call(name string, given args) string {
	data, _ := json.Marshal(given)
	result, err := w.tools[name].Run(w.t.Context(), plugin.ToolCall{Args: data, Caller: plugin.Caller{Workspace: w.dir}})
	if err != nil {
		return "error: " + err.Error()
	}
	return result.Content.Text() + result.Content[0].MimeType
}

func (w *desk) want(name string, given args, part string) {
	w.t.Helper()
	if got := w.call(name, given); !strings.Contains(got, part) {
		w.t.Errorf("%s %v: got %.200q, want %q", name, given, got, part)
	}
}

func TestWriteListAndRead(t *testing.T) {
	w := newWorkspace(t)
	w.want("list", args{}, "The folder is empty")
	w.want("write", args{"path": "a/b/c.txt", "content": "é\n"}, "Wrote 3 bytes")
	w.want("write", args{"path": w.path("a/z.txt")}, "Wrote 0 bytes")
	if listed, read := w.call("list", args{"path": "a"}), w.call("read", args{"path": "a/b/c.txt"}); listed != "b/\nz.txt" || read != "é\n" {
		t.Errorf("listed %q, and read %q", listed, read)
	}
	w.want("read", args{"path": "a"}, "use list")
	w.want("list", args{"path": "a/z.txt"}, "use read")
	w.want("write", args{"path": "a"}, "not a regular file")
	w.want("read", args{"path": "absent"}, "error: absent: ")
}

func TestReadKnowsWhatAFileHolds(t *testing.T) {
	w := newWorkspace(t)
	for content, want := range map[string]string{
		"\xff\xfeh\x00\xe9\x00":                 "hé",
		"\x89PNG\r\n\x1a\n":                     "image/png",
		"\x7fELF\x00\x00":                       "neither text nor an image",
		strings.Repeat("€", 100_000) + "\nnext": "€[The rest of this line is left out.]\n[There is more. Read on with offset 2.]",
	} {
		w.put("f", content)
		w.want("read", args{"path": "f"}, want)
	}
	w.put("f", strings.Repeat("long", 100_000)+"\nnext")
	w.want("read", args{"path": "f", "offset": 2}, "next")
	w.want("read", args{"path": "f", "offset": 3}, "only 2 lines")
}

func TestThePagesAddUpToTheFile(t *testing.T) {
	w := newWorkspace(t)
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SampledFrom([]string{"\n", "é\r\n", "line\n", strings.Repeat("long ", 4000) + "\n"})
		content := strings.Join(rapid.SliceOfN(line, 0, 20).Draw(t, "lines"), "") + rapid.SampledFrom([]string{"", "end"}).Draw(t, "end")
		limit := rapid.IntRange(0, 5).Draw(t, "limit")
		w.put("f", content)
		var read strings.Builder
		for offset, more := 1, true; more; {
			var page, rest string
			page, rest, more = strings.Cut(w.call("read", args{"path": "f", "offset": offset, "limit": limit}), "[There is more. Read on with offset ")
			if _, err := fmt.Sscanf(rest, "%d", &offset); more && (err != nil || page == "") || len(page) > pageBytes || limit > 0 && strings.Count(page, "\n") > limit {
				t.Fatalf("a page of %d bytes, and then %q", len(page), rest)
			}
			read.WriteString(page)
		}
		if read.String() != content {
			t.Fatalf("read %d of %d bytes", read.Len(), len(content))
		}
	})
}

func TestAnEditChangesNothingElse(t *testing.T) {
	w := newWorkspace(t)
	for _, c := range []struct{ before, oldText, newText, after string }{
		{"a\nb\nc", "b", "x\ny", "a\nx\ny\nc"},
		{"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"},
		{"a\r\nb\r\n", "a\r\nb", "x", "x\r\n"},
		{"a\r\nb\r\n", "b", "x\ny", "a\r\nx\r\ny\r\n"},
		{"a\r\nb\r\nc\r\nd\ne", "d\ne", "x\ny", "a\r\nb\r\nc\r\nx\ny"},
		{"a\nb\nc\nd\r\ne", "d\ne", "x\ny", "a\nb\nc\nx\r\ny"},
		{"\uFEFFcaf\xe9 b", "b", "$1", "\uFEFFcaf\xe9 $1"},
	} {
		w.put("f", c.before)
		if said := w.call("edit", args{"path": "f", "oldText": c.oldText, "newText": c.newText}); w.get("f") != c.after {
			t.Errorf("%q became %q (%s), want %q", c.before, w.get("f"), said, c.after)
		}
	}
}

func TestAnUnclearEditIsRefused(t *testing.T) {
	w := newWorkspace(t)
	for _, c := range []struct{ content, oldText, want string }{
		{"a", "", "oldText is empty"}, {"a", "b", "is not in f"}, {"a a", "a", "more than once"}, {"}\n}\n}\n", "}\n}\n", "more than once"},
		{"\xff\xfea\x00", "a", "UTF-16"},
	} {
		w.put("f", c.content)
		if w.want("edit", args{"path": "f", "oldText": c.oldText}, c.want); w.get("f") != c.content {
			t.Errorf("%q became %q", c.content, w.get("f"))
		}
	}
}

func TestParallelEditsAreAllKept(t *testing.T) {
	w := newWorkspace(t)
	const letters = "abcdefghijklmnopqrstuvwxyz"
	w.put("f", letters)
	var edits sync.WaitGroup
	for letter := range strings.SplitSeq(letters, "") {
		edits.Go(func() {
			w.want("edit", args{"path": "f", "oldText": letter, "newText": strings.ToUpper(letter)}, "Edited")
		})
	}
	if edits.Wait(); w.get("f") != strings.ToUpper(letters) || w.call("list", args{}) != "f" {
		t.Errorf("got %q among %q", w.get("f"), w.call("list", args{}))
	}
}
