package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/chela-gateway/chela/internal/text"
)

const maxCommandBytes = 32 << 10

var (
	shellName       = text.Pattern(`^((ba|da|z|k)?sh|eval)$`)
	interpreterName = text.Pattern(`^((ba|da|z|k)?sh|source|\.|python[\d.]*|node|perl|ruby|php)$`)
	// shellFlag gives a shell its text. With inlineCall, an interpreter takes its program from somewhere other than a file.
	shellFlag  = text.Pattern(`^-[a-z]*c$`)
	inlineCall = text.Pattern(`^(\S+ -|\w*sh -[a-z]*c|python\S* -[a-zA-Z]*[cm]|node (-e|-p|--eval|--print)|(perl|ruby) -[a-z]*[eE]|php -r)$`)
	// wrapper matches a command that runs the rest of its words, and wrapperOption the words that are its own.
	wrapper       = text.Pattern(`^(env|exec|command|nice|nohup|time|timeout)$`)
	wrapperOption = text.Pattern(`^(-|\d|\w+=)`)
	// ourVariable is one that shell text is to read as one word.
	ourVariable = text.Pattern(`\$\{(` + inputPrefix + `\w+|\w*PLUGIN_(ROOT|DATA)|` + projectVariable + `)\}`)
	// fromProject and fromRoot start a path that is in the workspace or in the plugin.
	fromProject = text.Pattern(`^\$\{(` + projectVariable + `|workspaceFolder|PWD)\}/`)
	fromRoot    = text.Pattern(`^\$\{\w*PLUGIN_ROOT\}/?`)
)

// A script is shell text on its way to being safe to approve. Inputs reach it
// in variables and never as text, and the files that it starts are the plugin's.
type script struct {
	// root is the plugin's folder, and bases are those below it from which a relative path may start.
	root  string
	bases []string

	source string
	edits  []edit
	// nested is true for the text of a shell within the shell.
	nested bool
	err    error
}

type edit struct {
	from, to uint
	text     string
}

func (s *script) rewrite(written string) (string, error) {
	if len(written) > maxCommandBytes {
		return "", fmt.Errorf("its command is over %d KiB; put it in a file", maxCommandBytes>>10)
	}
	s.source = placeholder().ReplaceAllStringFunc(written, func(variable string) string {
		if key, ok := inputOf(variable); ok {
			return "${" + inputPrefix + asVariable(key) + "}"
		}
		return variable
	})
	file, err := syntax.NewParser().Parse(strings.NewReader(s.source), "")
	if err != nil {
		return "", fmt.Errorf("its command is not valid shell text: %w", err)
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			s.visit(call.Args)
		}
		return true
	})
	slices.SortStableFunc(s.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	var at uint
	for _, e := range s.edits {
		if e.from >= at {
			out.WriteString(s.source[at:e.from] + e.text)
			at = e.to
		}
	}
	return out.String() + s.source[at:], s.err
}

func (s *script) replace(node syntax.Node, with string) {
	s.edits = append(s.edits, edit{node.Pos().Offset(), node.End().Offset(), with})
}

func (s *script) visit(words []*syntax.Word) {
	argv := make([]string, len(words))
	for i, word := range words {
		argv[i] = flatten(word.Parts)
	}
	if i := programAt(argv); i >= 0 {
		s.anchor(words[i], argv[i])
	}
	inner := shellTextAt(argv)
	if inner > 0 && !s.nested {
		s.checkInner(argv[inner])
	}
	for i, word := range words {
		for _, piece := range word.Parts {
			written := s.source[piece.Pos().Offset():piece.End().Offset()]
			_, isSingle := piece.(*syntax.SglQuoted)
			_, isBare := piece.(*syntax.ParamExp)
			switch {
			case i == inner && !isSingle && strings.Contains(written, inputPrefix):
				s.err = errors.New("it would paste an input into the text of another shell; put that text in single quotes")
			case i == inner: // That shell reads the variables itself.
			case isSingle:
				s.replace(piece, ourVariable().ReplaceAllString(written, `'"$0"'`))
			case isBare && ourVariable().FindString(written) == written:
				s.replace(piece, `"`+written+`"`)
			}
		}
	}
}

// flatten gives a word without its quotes, with "${NAME}" for each variable, and "$()" for whatever else is worked out later.
func flatten(pieces []syntax.WordPart) string {
	var word strings.Builder
	for _, piece := range pieces {
		switch piece := piece.(type) {
		case *syntax.Lit:
			word.WriteString(piece.Value)
		case *syntax.SglQuoted:
			word.WriteString(piece.Value)
		case *syntax.DblQuoted:
			word.WriteString(flatten(piece.Parts))
		case *syntax.ParamExp:
			if piece.Param != nil {
				word.WriteString("${" + piece.Param.Value + "}")
			}
		default:
			word.WriteString("$()")
		}
	}
	return word.String()
}

// checkInner refuses text for another shell that starts a file by a relative path, as that text is not rewritten.
func (s *script) checkInner(source string) {
	inner := script{root: s.root, nested: true}
	_, _ = inner.rewrite(source) // Text that is worked out later need not parse now.
	s.err = cmp.Or(s.err, inner.err)
}

// commandAt passes over wrappers such as env.
func commandAt(argv []string) (i int) {
	for i < len(argv)-1 && (wrapper().MatchString(path.Base(argv[i])) || i > 0 && wrapperOption().MatchString(argv[i])) {
		i++
	}
	return i
}

// programAt finds the word of a command that names a file to run, or gives -1.
func programAt(argv []string) int {
	first := commandAt(argv)
	name := path.Base(argv[first])
	if !interpreterName().MatchString(name) {
		if strings.Contains(argv[first], "/") {
			return first
		}
		return -1
	}
	for i := first + 1; i < len(argv) && !inlineCall().MatchString(name+" "+argv[i]); i++ {
		if isOptionName := argv[i] == "pipefail"; !strings.HasPrefix(argv[i], "-") && !isOptionName {
			return i
		}
	}
	return -1
}

// shellTextAt finds the word of a command that another shell will run, or gives -1.
func shellTextAt(argv []string) int {
	first := commandAt(argv)
	for i := first; i < len(argv)-1 && shellName().MatchString(path.Base(argv[first])); i++ {
		if argv[i] == "eval" || shellFlag().MatchString(argv[i]) {
			return i + 1
		}
	}
	return -1
}

// anchor makes a path that would be looked up in the workspace lead into the plugin. Hooks that were
// written for a repository name its folders, as in .github/hooks/x/run.sh, so those are tried without.
func (s *script) anchor(word *syntax.Word, program string) {
	name := fromProject().ReplaceAllString(program, "")
	if name == "" || path.IsAbs(name) || strings.ContainsAny(name[:1], "$~") {
		return
	}
	for rest, more := path.Clean(name), true; more; _, rest, more = strings.Cut(rest, "/") {
		for _, base := range s.bases {
			file := path.Join(base, rest)
			if info, err := os.Stat(filepath.Join(s.root, file)); err == nil && !info.IsDir() && filepath.IsLocal(file) {
				s.replace(word, `"${`+rootVariable+`}"/`+text.ShellWord(file))
				return
			}
		}
	}
	s.err = errUnapprovable(program)
}

func errUnapprovable(program string) error {
	return fmt.Errorf("it runs %s, which is not in the plugin; a file in the workspace could change after approval, so move it into the plugin", program)
}

func quoteWords(argv []string) string {
	quoted := make([]string, len(argv))
	for i, word := range argv {
		quoted[i] = text.ShellWord(word)
	}
	return strings.Join(quoted, " ")
}
