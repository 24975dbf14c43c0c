package microclaw

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/chela-gateway/chela/internal/text"
)

const (
	maxScriptBytes = 64 << 10
	// maxValueBytes is below what Linux takes for one variable.
	maxValueBytes   = 120 << 10
	maxPlaceholders = 200
	maxNesting      = 200

	variablePrefix = "CHELA_VALUE_"
	// firstMark starts the private-use characters that stand for placeholders while a command is parsed. They are plain text wherever they stand.
	firstMark = '\U000F0000'
)

var wholeNumber = text.Pattern(`^-?[0-9]+$`)

// A shell is a program, and the language in which it will read a command.
type shell struct {
	argv     []string
	language syntax.LangVariant
}

var posixShell = shell{[]string{"/bin/sh", "-c"}, syntax.LangPOSIX}

// systemShell prefers bash, which is what most manifests were tried with.
var systemShell = sync.OnceValue(func() shell {
	if _, err := os.Stat("/bin/bash"); err != nil {
		return posixShell
	}
	return shell{[]string{"/bin/bash", "--norc", "-c"}, syntax.LangBash}
})

func (s shell) parse(source string) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(s.language), syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
}

// A script is a command whose placeholders have become variables. Its text is
// the same at every call, and the values travel beside it, in the environment.
type script struct {
	template
	shell  shell
	source string
	slots  []slot
	// computes is true if the shell evaluates, as arithmetic or as a name, text that a value may have reached.
	computes bool
	// reads are the variables that it takes from its environment.
	reads []string
}

// A slot is the place of one placeholder.
type slot struct {
	// reference is what stands there in the script.
	reference string
	quoting   quoting
	// number is set where only a whole number can be data, and format in the format of a printf.
	number, format bool
}

func mark(i int) string     { return string(firstMark + rune(i)) }
func variable(i int) string { return variablePrefix + strconv.Itoa(i) }

// marksIn gives the placeholders that stand in a text.
func marksIn(source string) (found []int) {
	for _, r := range source {
		if firstMark <= r && r < firstMark+maxPlaceholders {
			found = append(found, int(r-firstMark))
		}
	}
	return found
}

// compile refuses a command that has a placeholder where its value would not be data.
func compile(command string, sh shell) (*script, error) {
	s := &script{template: parseTemplate(command), shell: sh}
	switch {
	case strings.TrimSpace(command) == "":
		return nil, errors.New("it is empty")
	case len(command) > maxScriptBytes || len(s.names) > maxPlaceholders || nesting(command) > maxNesting:
		return nil, fmt.Errorf("it is over %d KiB, %d placeholders or %d levels of brackets; move it to a script", maxScriptBytes>>10, maxPlaceholders, maxNesting)
	case len(marksIn(command)) > 0 || strings.Contains(command, variablePrefix) || strings.ContainsRune(command, 0):
		return nil, fmt.Errorf("it holds %s, a NUL or a private-use character, which are reserved", variablePrefix)
	}
	marked, file, err := openHeredocs(s.join(mark), sh)
	if err != nil {
		return nil, fmt.Errorf("it is not valid shell: %s", s.unmark(err.Error()))
	}
	if err := s.survey(file); err != nil {
		return nil, err
	}
	if s.source, err = s.substitute(marked); err != nil {
		return nil, err
	}
	return s, s.verify()
}

// nesting bounds the depth to which the parser will recurse.
func nesting(command string) (deepest int) {
	depth := 0
	for _, r := range command {
		switch r {
		case '(', '{', '[':
			depth++
		case ')', '}', ']':
			depth = max(depth-1, 0)
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

func (s *script) placeholder(i int) string { return "{{" + s.names[i] + "}}" }

func (s *script) unmark(message string) string {
	for i := range s.names {
		message = strings.ReplaceAll(message, mark(i), s.placeholder(i))
	}
	return message
}

func (s *script) substitute(marked string) (string, error) {
	var source strings.Builder
	for i, slot := range s.slots {
		before, after, _ := strings.Cut(marked, mark(i))
		if slot.quoting != singleQuoted && slot.quoting != comment && isEscaped(before) {
			return "", fmt.Errorf("%s comes after a backslash; remove that, or double it", s.placeholder(i))
		}
		// A dollar sign before a placeholder is text, as in a price.
		if rest, found := strings.CutSuffix(before, "$"); found && slot.quoting <= doubleQuoted && !isEscaped(rest) && !strings.HasSuffix(rest, "$") {
			before = rest + `\$`
		}
		source.WriteString(before + slot.reference)
		marked = after
	}
	return source.String() + marked, nil
}

// isEscaped reports whether a backslash applies to what follows a text.
func isEscaped(before string) bool { return (len(before)-len(strings.TrimRight(before, `\`)))%2 == 1 }

// verify reads the script as the shell will, and sees that each value is expanded in its place.
func (s *script) verify() error {
	file, err := s.shell.parse(s.source)
	if err != nil {
		return fmt.Errorf("its placeholders cannot be passed as data: %w", err)
	}
	expanded := map[string]bool{}
	for node := range syntax.Preorder(file) {
		if expansion, ok := node.(*syntax.ParamExp); ok && expansion.Param != nil {
			expanded[expansion.Param.Value] = true
		}
	}
	for i, slot := range s.slots {
		if slot.quoting != comment && !expanded[variable(i)] {
			return fmt.Errorf("%s stands where its value cannot be passed as data; make it a word of its own", s.placeholder(i))
		}
	}
	return nil
}

func (s *script) argv() []string {
	return append(append([]string{}, s.shell.argv...), s.source)
}

// environment gives the variables that carry the values.
func (s *script) environment(given values) (map[string]string, error) {
	if err := s.checkGiven(given); err != nil {
		return nil, err
	}
	env := map[string]string{}
	for i, slot := range s.slots {
		name := s.names[i]
		value := given[name]
		if slot.format {
			value = strings.NewReplacer(`\`, `\\`, "%", "%%", "-", `\055`).Replace(value)
		}
		switch {
		case len(value) > maxValueBytes || strings.ContainsRune(value, 0):
			return nil, fmt.Errorf("%s must be at most %d KiB, with no NUL character", name, maxValueBytes>>10)
		case slot.number && !wholeNumber().MatchString(given[name]):
			return nil, fmt.Errorf("%s must be a whole number, as the command computes with it", name)
		case s.computes && strings.Contains(value, "["): // bash runs what it finds in a subscript.
			return nil, fmt.Errorf(`%s must not hold "[", as the command computes with variables that it may reach`, name)
		}
		env[variable(i)] = value
	}
	return env, nil
}
