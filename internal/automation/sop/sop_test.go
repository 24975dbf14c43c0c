package sop

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/config"
)

func parse(source string) (Procedure, error) {
	tree, err := config.Parse("sop.yaml", []byte(source))
	if err != nil {
		return Procedure{}, err
	}
	return Decode(tree)
}

var broken = map[string]string{
	`[]`:                                   "from 1 to 50",
	`[{say: x}]`:                           "step 1: it needs an id",
	`[{id: a, say: x}, {id: a, say: x}]`:   "the same id",
	`[{id: a, say: x, tool: y}]`:           "exactly one",
	`[{id: a, say: x, rolback: {}}]`:       `did you mean "rollback"`,
	`[{id: a, say: x, retries: 11}]`:       "from 0 to 10",
	`[{id: a, say: x, timeout: soon}]`:     "not a length of time",
	`[{id: a, say: "{{ steps.a.json }}"}]`: "not an earlier step",
	`[{id: a, say: "{{ steps }}"}]`:        "must go on",
	`[{id: a, say: "{{ input.x }}"}]`:      "not listed under inputs",
	`[{id: a, say: "{{ 1 + 1 }}"}]`:        "not a reference",
	`[{id: a, say: x, if: "a b c"}]`:       "the condition",
	`[{id: a, say: x, if: "run.id > x"}]`:  "compares numbers",
	`[{id: a, tool: "{{ run.id }}"}]`:      "cannot be filled in",

	`[{id: a, say: x, rollback: {approval: y}}]`:                       "the rollback of step a: it cannot wait",
	`[{id: a, say: x}, {id: b, say: "{{ steps.a.output.x }}"}]`:        "steps.a.json",
	`[{id: a, tool: exec, args: {command: "echo {{ run.id }}"}}]`:      "put it under env",
	`[{id: a, tool: exec, args: {command: x}, env: {"A;B": "value"}}]`: "not a variable's name",
}

func TestBrokenSOPsAreRefusedWithTheCause(t *testing.T) {
	for steps, cause := range broken {
		if _, err := parse("steps: " + steps); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", steps, err, cause)
		}
	}
}

func TestSOPReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "steps:\n  - id: a\n    say: grüß\n    retries: 2\n"
	want, _ := parse(clean)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, saved := range map[string]string{
		"bom.yaml": "\ufeff" + clean, "crlf.yml": strings.ReplaceAll(clean, "\n", "\r\n"), "wide.yaml": wide,
		"CASE.YAML": strings.NewReplacer("steps:", "Steps: ", "say", "SAY", "2", `"2"`).Replace(clean),
	} {
		folder := t.TempDir()
		if err := os.WriteFile(filepath.Join(folder, name), []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Folder(folder).Load(Normal(name)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v and %v", name, got, err)
		}
	}
}

func TestConditions(t *testing.T) {
	input, _ := config.ParseValue([]byte(`{count: 12, text: "all ready\n", off: false, list: [3], same: 12}`))
	for written, want := range map[string]bool{
		"input.count > 9": true, "input.count<=9": false, "input.count == 12": true, "input.count != input.same": false, `input.text == "all ready"`: true,
		"input.text contains 'ready'": true, "not input.text contains late": true, "input.off": false, "input.list.0": true, "input.gone": false, "input.gone == null": true,
	} {
		if got, err := Holds(written, func(path []string) (any, error) { return Dig(input, path[1:]) }); got != want || err != nil {
			t.Errorf("%s: got %v and %v", written, got, err)
		}
	}
}

func TestAnyValueReachesAShellAsItIs(t *testing.T) {
	action := Action{Tool: "exec", Args: config.Tree{"command": `printf %s "$V"`}, Env: config.Tree{"V": "<{{ input }}>"}}
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune("a'\"\\$`(){}; \n#é"))).Draw(t, "value")
		filled, err := action.Fill(func([]string) (any, error) { return value, nil })
		if err != nil {
			t.Fatal(err)
		}
		if printed, err := exec.Command("sh", "-c", filled.Args["command"].(string)).Output(); err != nil || string(printed) != "<"+value+">" {
			t.Fatalf("got %q and %v", printed, err)
		}
	})
}

// What is valid asks only for references that a run can look up.
func FuzzSOP(f *testing.F) {
	for steps := range broken {
		f.Add("steps: " + steps)
	}
	f.Add(`{inputs: {x: {}}, steps: [{id: a, say: '{{ "{{" }}'}, {id: b, if: not steps.a.status == input.x, tool: t, args: {l: ["{{ steps.a.json.0 }}"]}}]}`)
	f.Fuzz(func(t *testing.T, source string) {
		p, err := parse(source)
		if err != nil {
			return
		}
		lookup := func(path []string) (any, error) {
			if path[0] == "steps" && len(path) < 3 {
				t.Fatalf("it asked for %q", path)
			}
			return "1", nil
		}
		for _, step := range p.Steps {
			if _, err := step.Fill(lookup); err != nil {
				t.Fatal(err)
			}
			if _, err := Holds(step.If, lookup); err != nil && step.If != "" {
				t.Fatal(err)
			}
		}
	})
}
