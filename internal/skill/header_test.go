package skill_test

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/skill"
)

func TestAHeaderThatIsNotYAMLIsReadByItsPlainMeaning(t *testing.T) {
	for header, want := range map[string]string{
		"hint: [file] [--all]\ntools: Read, Bash(git add:*, x) *.{ts,js}":   `{"hint":"[file] [--all]","tools":["Read","Bash(git add:*, x)","*.{ts,js}"]}`,
		"hint: [file]\ntools: [Read, 'web/*']":                              `{"hint":"[file]","tools":["Read","web/*"]}`,
		"hint: a: b\ntools:\n  - Read\n  - Grep":                            `{"hint":"a: b","tools":["Read","Grep"]}`,
		"hint: \"say \"hi\" twice\"\ntools: []":                             `{"hint":"say \"hi\" twice","tools":[]}`,
		"hint: Use it: often\n<example>\nSo.\n</example>\ntools: [Read, Gr": `{"hint":"Use it: often \u003cexample\u003e So. \u003c/example\u003e","tools":["Read","Gr"]}`,
		"hint: 1.5\n# ---\ntools: {read: true, bash: false}":                `{"hint":"1.5","tools":["read"]}`,
		"hint:\u00a0@you\ntools:\n\u00a0\u00a0-\u00a0Read":                  `{"hint":"@you","tools":["Read"]}`,
		"hint: @you\nhint: *me":                                             `{"hint":"*me","tools":null}`,
	} {
		var got struct {
			Hint  skill.Text `json:"hint"`
			Tools skill.List `json:"tools"`
		}
		body, err := skill.Decode("a.md", "---\n"+header+"\n---\nBody\n---\nMore", &got)
		if shown, _ := json.Marshal(got); string(shown) != want || body != "Body\n---\nMore" || err != nil {
			t.Errorf("%q: got %s, %q, %v", header, shown, body, err)
		}
	}
}

func TestAHeaderPastRepairIsListedWithFileLineAndReason_S1(t *testing.T) {
	for document, want := range map[string]string{
		"\n---\nname: a\nBody":   "a/SKILL.md:2: the header is never closed",
		"---\n\n- a\n- b\n---\n": "a/SKILL.md:3: the header must start with",
		"---\nname: a\nmetadata: {\"openclaw\": {\"os\": [}\n---\n": "a/SKILL.md:3: metadata is not valid YAML",
		"---\nname: a\n\ndisable-model-invocation: perhaps\n---\n":  "a/SKILL.md:4: disable-model-invocation must be",
		"-\x00-\x00-\x00\n\x00":              "a/SKILL.md:1: it holds NUL bytes",
		" \n":                                "a/SKILL.md:1: it is empty",
		"---\ncommand-dispatch: tool\n---\n": "a/SKILL.md:2: command-dispatch: tool needs command-tool",
		"---\nname: a\nmetadata:\n  openclaw:\n    requires: curl\n---\n": "a/SKILL.md:3: its requirements cannot be read",
		"---\nname: " + strings.Repeat("a", 1<<17) + "\n---\n":            "a/SKILL.md:2: the header is over 64 KiB",
	} {
		found, problems := skill.FindFS(fstest.MapFS{"a/SKILL.md": {Data: []byte(document)}}, ".")
		if len(found) != 0 || len(problems) != 1 || !strings.Contains(problems[0].Error(), want) {
			t.Errorf("%.80q: got %v, %v", document, found, problems)
		}
	}
}

func TestAnEmbeddedSkillIsFoundAndRead(t *testing.T) {
	found, problems := skill.FindFS(fstest.MapFS{
		"skills/drinks/tea/SKILL.md": {Data: []byte("---\nmetadata: {clawdbot: {requires: {bins: ['kettle',],},}, /* JSON5 */}\n---\nBoil.")},
		"skills/drinks/tea/green.md": {Data: []byte("Less hot.")},
	}, "skills")
	if len(found) != 1 || found[0].Name != "tea" || len(found[0].Requires.Bins) != 1 {
		t.Fatalf("got %+v, %v", found, problems)
	}
	if content, err := skill.Read(found[0], "./Green.md"); content != "Less hot." {
		t.Errorf("got %q, %v", content, err)
	}
}

func TestArgumentsAreFilledIn(t *testing.T) {
	for body, want := range map[string]string{
		"Fix $ARGUMENTS.":                      `Fix 12 "very soon".`,
		"$0 by $1, $ARGUMENTS[1]$ARGUMENTS[7]": "12 by very soon, very soon",
		"$1 by $2, not $3 or $1.50":            "12 by very soon, not $3 or $1.50",
		`$issue in $HOME, not \$1`:             "12 in $HOME, not $1",
		"{baseDir}/a ${CLAUDE_SKILL_DIR}/b":    "/s/a /s/b\n\nARGUMENTS: 12 \"very soon\"",
		"Log: !`git log $1`, wow!`x`":          "Log: [not run; run it yourself if you need its output: `git log 12`], wow!`x`",
	} {
		if got := (skill.Call{Dir: "/s", Args: `12 "very soon"`, Names: []string{"issue"}}).Expand(body); got != want {
			t.Errorf("%q: got %q", body, got)
		}
	}
}

func TestArgumentsStayAsTheyWereTyped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		args := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"$1", "$ARGUMENTS", "{baseDir}", " !`id`", `"`, " ", "é", `\`})).Draw(t, "args"), "")
		if got := (skill.Call{Dir: "/s", Args: args}).Expand("<$ARGUMENTS>"); got != "<"+args+">" {
			t.Fatalf("got %q", got)
		}
	})
}
