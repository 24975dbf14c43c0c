package microclaw

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// runScript runs a command in a real shell, in a folder that it must leave empty.
func runScript(t rapid.TB, dir string, sh shell, command string, given values) (string, error) {
	t.Helper()
	s, err := compile(command, sh)
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	env, err := s.environment(given)
	if err != nil {
		return "", err
	}
	cmd := exec.Command(s.argv()[0], s.argv()[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin"}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.CombinedOutput()
	if left, _ := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Fatalf("%s\nwith %q: %v, files %v\n%s", s.source, given, err, left, output)
	}
	return string(output), nil
}

var awkwardValues = rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom([]string{
	"'", `"`, `\`, "`", "$", " ", "\n", "\t", ";", "&", "|", "#", "*", "/*", "~", "(", ")", "{", "}", "<", "!", "%s", "%n", "-", "-v", "-01", `\n`, "$HOME", "{a,b}",
	"$(touch made)", "`touch made`", "; touch made", "> made", "a[$(touch made)]", "\nEND\ntouch made\n", "{{v}}", mark(0), "${" + variable(0) + "}",
}), rapid.StringOfN(rapid.Rune().Filter(func(r rune) bool { return r != 0 }), 1, 3, -1)), 0, 6), func(parts []string) string { return strings.Join(parts, "") })

// A fragment is shell text, and the text that it stands for.
type fragment struct{ source, meaning string }

// wordFor builds one word of nested quotings and substitutions.
func wordFor(t *rapid.T, value string, depth int) (word fragment) {
	kinds := []fragment{
		{`{{v}}`, "V"}, {`"a {{ v }} b"`, "a V b"}, {`'a "{{v}}" \'`, `a "V" \`}, {`"'{{v}}{{v}}'"`, "'VV'"}, {`x`, "x"}, {`"\\{{v}}"`, `\V`},
		{`"=${{v}}"`, "=$V"}, {`'${{v}}'`, "$V"}, {`${unset:-{{v}}}`, "V"}, {`"${unset:-<{{v}}>}"`, "<V>"}, {"\"`printf %s. {{v}}`\"", "V."},
	}
	for range rapid.IntRange(1, 3).Draw(t, "parts") {
		part := rapid.SampledFrom(kinds).Draw(t, "part")
		part.meaning = strings.ReplaceAll(part.meaning, "V", value)
		if depth > 0 && rapid.Bool().Draw(t, "nested") {
			inner := wordFor(t, value, depth-1)
			part = fragment{`"$(printf %s. ` + inner.source + `)"`, inner.meaning + "."}
		}
		word = fragment{word.source + part.source, word.meaning + part.meaning}
	}
	return word
}

func statementFor(t *rapid.T, value string) fragment {
	word := wordFor(t, value, 2)
	statement := rapid.SampledFrom([]fragment{
		{`printf '[%s]' W W # {{v}} '`, "[W][W]"},
		{`x=W; printf '[%s]' "$x"`, "[W]"},
		{`for x in W; do printf '[%s]' "$x"; done`, "[W]"},
		{`f() { printf '[%s]' "$#" "$1" {{v}}; }; f W`, "[1][W][V]"},
		{`case W in W) echo same;; esac; case "x{{v}}x" in {{v}}) echo pattern;; esac`, "same\n"},
		{`printf "{{v}}:%s" W`, "V:W"},
		{`sh -c 'printf "[%s]" "$1"' sh W`, "[W]"},
		{"cat <<END\n'{{v}}' \"{{v}}\" $(printf %s. {{v}})\nEND", "'V' \"V\" V.\n"},
		{"cat <<'END'\n$HOME `x` \\{{v}} ${{v}}\\\nEND", "$HOME `x` \\V $V\\\n"},
		{"cat <<-\"END\"\n\t{{v}}\n\tEND", "V\n"},
	}).Draw(t, "statement")
	return fragment{strings.ReplaceAll(statement.source, "W", word.source), strings.NewReplacer("W", word.meaning, "V", value).Replace(statement.meaning)}
}

func TestNoValueChangesACommandsStructure_D15(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		value := awkwardValues.Draw(t, "value")
		first, second := statementFor(t, value), statementFor(t, value)
		command := first.source + "\n" + second.source
		for _, sh := range []shell{posixShell, systemShell()} {
			if got, err := runScript(t, dir, sh, command, values{"v": value}); err != nil || got != first.meaning+second.meaning {
				t.Fatalf("%s in %s\n got %q, %v\nwant %q", command, sh.argv[0], got, err, first.meaning+second.meaning)
			}
		}
	})
}

func TestBashsOwnPlacesTakeValuesAsData(t *testing.T) {
	const value = `a' "$(touch made)" *`
	for command, want := range map[string]string{
		`printf %s $'\t{{v}}\t'`:                       "\t" + value + "\t",
		`cat <<< {{v}}`:                                value + "\n",
		`cat <(printf %s {{v}})`:                       value,
		`a=({{v}} b); echo ${#a[@]}`:                   "2\n",
		`[[ {{v}} == {{v}} && x != {{v}} ]] && echo y`: "y\n",
		`x={{v}}; echo "${x/{{v}}/y}"`:                 "y\n",
		`export X={{v}}; printenv X`:                   value + "\n",
	} {
		if got, err := runScript(t, t.TempDir(), systemShell(), command, values{"v": value}); got != want {
			t.Errorf("%s\n got %q, %v\nwant %q", command, got, err, want)
		}
	}
}

func TestArithmeticTakesOnlyNumbers(t *testing.T) {
	dir := t.TempDir()
	for command, want := range map[string]string{
		`echo $(( {{v}} * 2 ))`: "6", `echo "$((1{{v}}))"`: "13", `(( {{v}} > 2 )) && echo y`: "y", `[[ "{{v}}" -eq 3 ]] && echo y`: "y",
		`s=abcdef; echo ${s:{{v}}:1}`: "d", `a=(p q r s); echo ${a[{{v}}]}`: "s", `let x={{v}}+1; echo $x`: "4",
		`for ((i=0; i<{{v}}; i++)); do printf x; done`: "xxx", `exec 3>&1; echo y >&{{v}}`: "y", `n={{v}}; m=$n; echo $((m+1))`: "4",
		`echo $(( $(echo {{v}}) + 1 ))`: "4", `f() { echo $(($1+1)); }; f {{v}}`: "4", `echo {{v}} | { read n; echo $((n+1)); }`: "4",
		`printf "%0{{v}}d" 7`: "007", `declare -i n; n={{v}}+1; echo $n`: "4", `[ {{v}} -eq 3 ] && [ -n {{v}} -a {{v}} {{op}} 3 ] && echo y`: "y",
	} {
		if got, err := runScript(t, dir, systemShell(), command, values{"v": "3", "op": "="}); strings.TrimSpace(got) != want {
			t.Errorf("%s: got %q, %v; want %q", command, got, err, want)
		}
		if got, err := runScript(t, dir, systemShell(), command, values{"v": "a[$(touch made)]", "op": "="}); err == nil || !strings.HasPrefix(err.Error(), "v must") {
			t.Errorf("%s took code for a number: %q, %v", command, got, err)
		}
	}
}

func TestAPlaceWhereAValueWouldBeCodeIsRefused(t *testing.T) {
	for _, command := range []string{
		`{{v}}`, `./bin/{{v}} x`, `sudo -u root env A=b timeout 5 {{v}}`, `c={{v}}; $c`, `echo $({{v}})`,
		`eval "echo {{v}}"`, `x={{v}}; eval "$x"`, `trap 'echo {{v}}' EXIT`, `. {{v}}`, `command eval {{v}}`,
		`sh -c 'echo {{v}}'`, `/bin/bash -euo pipefail -c {{v}}`, `find . -exec sh -c "echo {{v}}" \;`, `bash {{v}}`, `"$SHELL" -c {{v}}`, `echo {{v}} | sh`, "sh <<E\necho {{v}}\nE", `bash <(echo {{v}})`,
		`python3 -c 'print("{{v}}")'`, "python3 - <<'E'\nprint('{{v}}')\nE", `node -e {{v}}`, `perl -ne 'print if /{{v}}/'`, `awk -F: '/{{v}}/'`, `ssh -p 22 box ls {{v}}`,
		`export {{v}}`, `declare -i n={{v}}`, `read {{v}}`, `unset {{v}}`, `printf -v {{v}} x`, `[[ -v {{v}} ]]`, `test -v {{v}}`, `x={{v}}; echo ${!x}`, `x={{v}}; echo ${x@P}`,
		`BASH_ENV={{v}} bash x`, `env PATH={{v}} ls`, `{{v}}() { :; }`, "cat <<{{v}}\nx\n{{v}}", `echo \{{v}}`, `echo "\{{v}}"`, `echo ${ {{v}}; }`, `echo @({{v}})`,
	} {
		if _, err := compile(command, systemShell()); err == nil || !strings.Contains(err.Error(), "{{v}}") {
			t.Errorf("%s: got %v", command, err)
		}
	}
}

func TestOrdinaryCommandsAreAccepted(t *testing.T) {
	for _, command := range []string{
		`sudo -u {{v}} id`, `timeout {{v}} sleep 9`, `command -v {{v}}`, `$VIEWER {{v}}`, `env A={{v}} id`, `eval "$(ssh-agent)"; echo {{v}}`, `ssh {{v}} uptime`,
		`python3 tool.py -c {{v}}`, `python3 -c 'import sys' {{v}}`, `python3 -m json.tool {{v}}`, `echo {{v}} | python3 tool.py`, `awk -v x={{v}} '{print x}' {{v}}`,
		`sh tool.sh {{v}}`, `grep -c sh {{v}}`, `echo {{v}} > {{v}}`, `curl -d '{"a":{{v}}}' x`, `echo {{}} {{ unclosed`, `read -p {{v}} x`, `read x <<< {{v}}`,
	} {
		if _, err := compile(command, systemShell()); err != nil {
			t.Errorf("%s: %v", command, err)
		}
	}
}

func TestLimitsAreRefusedWithTheirSize(t *testing.T) {
	for _, command := range []string{strings.Repeat("$(", 30_000), strings.Repeat("x", maxScriptBytes+1), "echo " + strings.Repeat("{{v}}", maxPlaceholders+1)} {
		if _, err := compile(command, posixShell); err == nil || !strings.Contains(err.Error(), "64 KiB") {
			t.Errorf("%.20s: got %v", command, err)
		}
	}
	for _, value := range []string{"a\x00b", strings.Repeat("x", maxValueBytes+1)} {
		if _, err := runScript(t, t.TempDir(), posixShell, "echo {{v}}", values{"v": value}); err == nil || !strings.Contains(err.Error(), "120 KiB") {
			t.Errorf("%.20q: got %v", value, err)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{`echo "{{a}}" '{{b}}' $(({{c}}))`, "cat <<'E'\n{{a}}\nE", "x=`echo {{a}}`; sudo sh -c \"${x:-{{b}}}\" <<< y"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		if s, err := compile(command, systemShell()); err == nil && len(marksIn(s.source)) > 0 {
			t.Fatalf("a placeholder is left in %q", s.source)
		}
	})
}

func FuzzVerdict(f *testing.F) {
	f.Add(`noise {"action": "modify", "patch": {"content": "x"}} noise`)
	f.Fuzz(func(t *testing.T, printed string) {
		if v, err := parseVerdict(printed); err == nil && v.Action == allow && strings.TrimSpace(printed) != "" && !strings.Contains(printed, "{") {
			t.Fatalf("%q was taken for consent", printed)
		}
	})
}
