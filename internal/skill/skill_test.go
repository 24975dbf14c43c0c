package skill_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/chela-gateway/chela/internal/skill"
)

func writeSkill(t *testing.T, root, name, content string) {
	t.Helper()
	path := filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestSkillsReadAsPeopleSaveThem_S1(t *testing.T) {
	const clean = "---\nname: brew\ndescription: Makes coffee\n---\nGrind."
	inUTF16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for form, c := range map[string]struct{ file, content, description string }{
		"clean":          {"SKILL.md", clean, "Makes coffee"},
		"BOM and CRLF":   {"SKILL.md", "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "Makes coffee"},
		"CR":             {"SKILL.md", strings.ReplaceAll(clean, "\n", "\r"), "Makes coffee"},
		"UTF-16":         {"SKILL.md", inUTF16, "Makes coffee"},
		"letter case":    {"skill.md", "---\nName: brew\nDescription: Makes coffee\n---\n", "Makes coffee"},
		"stray spaces":   {"SKILL.md", "\n--- \nname:  brew \ndescription: Makes coffee \n---  \n", "Makes coffee"},
		"unquoted colon": {"SKILL.md", "---\ndescription: Use when: tired\n---\n", "Use when: tired"},
		"folded":         {"SKILL.md", "---\ndescription: >\n  Makes\n  coffee\n---\n", "Makes coffee"},
		"no header":      {"SKILL.md", "# Makes coffee\nGrind.", "Makes coffee"},
		"empty header":   {"SKILL.md", "---\n---\nMakes coffee", "Makes coffee"},
	} {
		root := t.TempDir()
		writeSkill(t, root, "brew/"+c.file, c.content)
		found, problems := skill.Find(root, "brew")
		if len(problems) > 0 || len(found) != 1 || found[0].Name != "brew" || found[0].Description != c.description {
			t.Errorf("%s: got %+v, %v", form, found, problems)
		}
	}
}

func TestABrokenSkillIsNamedAndTheOthersLoad(t *testing.T) {
	root := t.TempDir()
	writeSkill(t, root, "skills/good/SKILL.md", "Fine.")
	writeSkill(t, root, "skills/bad/SKILL.md", "---\nname: bad\nNever closed.")
	writeSkill(t, root, "skills/README.md", "Not a skill.")
	found, problems := skill.Find(root, "skills")
	if len(found) != 1 || found[0].Name != "good" {
		t.Errorf("got %+v", found)
	}
	if len(problems) != 1 || !strings.Contains(problems[0].Error(), filepath.Join("bad", "SKILL.md")) {
		t.Errorf("got %v", problems)
	}
}

func TestNoLinkIsFollowedOutOfASkill(t *testing.T) {
	outside, root := t.TempDir(), t.TempDir()
	writeSkill(t, outside, "secret.md", "canary")
	if err := os.Symlink(filepath.Join(outside, "secret.md"), filepath.Join(root, "linked.md")); err != nil {
		t.Fatal(err)
	}
	if content, err := skill.ReadFile(root, "linked.md"); err == nil {
		t.Errorf("read %q", content)
	}
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"", "body", "---\n---", "---\nname: a: b\n---\nbody", "---\r\n- list\r\n---\r\n", "---\nname: x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, document string) {
		_, body, err := skill.Split("SKILL.md", document)
		if err == nil && !strings.HasSuffix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(document), body) {
			t.Errorf("the body %q is not the end of %q", body, document)
		}
	})
}
