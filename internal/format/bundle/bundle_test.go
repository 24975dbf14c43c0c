package bundle

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/host"
)

func TestInputReachesAShellAsOneWordWhateverItHolds(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	forms := []string{`${input:a-b}`, `"${input:a-b}"`, `'${input:a-b}'`, `"$(printf %s. ${user_config.a-b})"`}
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune("a \n'\"`$(){};*\\é"))).Draw(t, "value")
		form := rapid.SampledFrom(forms).Draw(t, "form")
		command, err := (&script{root: dir}).rewrite("printf '<%s>' x" + form)
		if err != nil {
			t.Fatal(err)
		}
		shell := exec.Command("/bin/sh", "-c", command)
		shell.Dir, shell.Env = dir, []string{inputPrefix + "A_B=" + value}
		if strings.Contains(form, "%s.") {
			value += "."
		}
		if out, err := shell.Output(); err != nil || string(out) != "<x"+value+">" {
			t.Fatalf("%s printed %q, %v", command, out, err)
		}
	})
}

func TestCommandRunsOnlyThePluginsFiles(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "my run.sh"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	const anchored, refused = `"${PLUGIN_ROOT}"/'my run.sh'`, ""
	for written, want := range map[string]string{
		`'./my run.sh' --check ./data`:                     anchored + " --check ./data",
		`true && bash -eu "$CLAUDE_PROJECT_DIR/my run.sh"`: "true && bash -eu " + anchored,
		`python3 -m json.tool a.json | /bin/cat`:           `python3 -m json.tool a.json | /bin/cat`,
		`node -e 'run()'`:                                  `node -e 'run()'`,
		`"$CLAUDE_PROJECT_DIR"/.claude/hook.sh`:            refused,
		`echo $(python3 tools/x.py)`:                       refused,
		`python3 -E tools/x.py`:                            refused,
		`bash -e tools/x.sh`:                               refused,
		`env A=1 timeout 5 ./x.sh`:                         refused,
		`sh -c './x.sh'`:                                   refused,
		`echo "unclosed`:                                   refused,
	} {
		got, err := (&script{root: dir, bases: []string{"."}}).rewrite(written)
		if (err != nil) != (want == refused) || err == nil && got != want {
			t.Errorf("%s became %s, %v", written, got, err)
		}
	}
}

func TestMatchersAndConditions(t *testing.T) {
	for _, row := range []struct {
		matcher, name  string
		anchored, want bool
	}{
		{"*", "Bash", false, true}, {"Edit, write", "Write", false, true}, {"Edit", "MultiEdit", false, false},
		{"mcp__.*", "mcp__a__b", false, true}, {"^(?!Read)", "Read", false, false}, {"as.", "bash", false, true}, {"as.", "bash", true, false},
	} {
		if m, err := newMatcher(row.matcher, row.anchored); err != nil || m.matches(row.name) != row.want {
			t.Errorf("%+v: %v", row, err)
		}
	}
	for _, row := range []struct {
		rule, tool, subject string
		want                bool
	}{
		{"Bash(git push:*)", "Bash", "cd x && git  push", true}, {"Bash(rm *)", "Bash", "confirm it", false}, {"Bash(rm *)", "Read", "rm x", false},
		{"Edit(**/*.ts)", "Write", "/w/a.ts", true}, {"Edit(*.ts)", "Edit", "/w/a.tsx", false}, {"Bash", "Bash", "ls", true},
	} {
		if only, err := newCondition(row.rule); err != nil || only.holds(row.tool, map[string]any{"command": row.subject}) != row.want {
			t.Errorf("%+v", row)
		}
	}
}

func TestApprovalShowsWhatAScreenWouldHide(t *testing.T) {
	if got := visible([]string{"ls\r\x1b[2K\u202erm"}); got != `ls\r\x1b[2K\u202erm` {
		t.Fatal(got)
	}
}

func FuzzBundle(f *testing.F) {
	f.Add(`{"name": "a", "hooks": {"Stop": [{"hooks": [{"command": "sh -c '${input:a}' ./x", "if": "Bash(a*"}]}]}, "skills": [1]}`, `{"decision": "block"}`)
	f.Add(`{"mcpServers": [{"a": {"command": "sh", "args": ["-c", "x ${input:k}"], "cwd": "${workspaceFolder}"}}, "../x"], "userConfig": {"k": {}}}`, `{"hookSpecificOutput": 1}`)
	f.Add(`{"hooks": {"version": 1, "preToolUse": [{"exec": "bash", "args": [""], "matcher": "(a"}]}}`, "")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, manifest, output string) {
		if err := os.WriteFile(filepath.Join(dir, standardManifest), []byte(manifest), 0o600); err != nil {
			t.Fatal(err)
		}
		built, err := Format{}.Build(t.Context(), host.Spec{Dir: dir})
		if err != nil {
			return
		}
		c := built.(*code)
		c.Needs()
		if schema, _ := c.configSchema(); schema != nil && !json.Valid(schema) {
			t.Fatalf("the schema is %s", schema)
		}
		for _, h := range c.hooks {
			if len(inputsIn(h.command)) > 0 {
				t.Fatalf("an input is left in %s", h.command)
			}
			if a, err := h.interpret(host.Output{Stdout: output, Code: 2}); err == nil && !a.blocks {
				t.Fatalf("exit code 2 did not block, with the output %q", output)
			}
		}
		for _, s := range c.servers {
			_, _ = s.resolve(values{}) // It may lack an input.
		}
	})
}
