package microclaw

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/chela-gateway/chela/internal/text"
)

const (
	passAsArgument = `keep the code fixed and pass the value after it, as in: sh -c 'echo "$1"' sh {{value}}`
	// maxOptionWords is how far past an interpreter's name its code is looked for, when another program starts it.
	maxOptionWords = 16
)

// inDirective matches a placeholder that is the width or the precision of a printf directive.
var inDirective = text.Pattern(`%[-+ #0-9.\p{Co}]*\p{Co}`)

// wrapperOptions gives, for a program that runs its operands as a command, the letters of its options that take a value.
func wrapperOptions(program string) (valued string, wraps bool) {
	switch program {
	case "builtin", "command", "nohup", "setsid", "time":
		return "", true
	case "exec", "nice", "timeout", "stdbuf":
		return "aeiknos", true
	case "env":
		return "Cu", true
	case "sudo", "doas":
		return "CDghpRrTtUu", true
	case "xargs":
		return "adEILnPs", true
	}
	return "", false
}

// An interpreter takes code: after an option, or else as its first operand, or else on stdin.
type interpreter struct {
	// code and valued are the letters of the options that take code, and that take another value.
	code, valued string
}

func interpreterNamed(program string) (interpreter, bool) {
	switch strings.TrimRight(program, "0123456789.") {
	case "sh", "bash", "dash", "ash", "ksh", "zsh":
		return interpreter{valued: "oO"}, true // Its -c only says how to take the first operand.
	case "python":
		return interpreter{"cm", "WX"}, true
	case "node", "perl", "ruby":
		return interpreter{"eE", "Ir"}, true
	case "php":
		return interpreter{"rf", "d"}, true
	case "awk", "gawk", "mawk":
		return interpreter{"f", "Fv"}, true
	}
	return interpreter{}, false
}

// spelling is a word without its quotes. What is expanded at run time is left out.
func spelling(word *syntax.Word) string {
	var spelled strings.Builder
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			spelled.WriteString(strings.ReplaceAll(node.Value, `\`, ""))
		case *syntax.SglQuoted:
			spelled.WriteString(node.Value)
		case *syntax.Word, *syntax.DblQuoted:
			return true
		}
		return false
	})
	return spelled.String()
}

func programOf(words []*syntax.Word) string {
	if len(words) == 0 {
		return ""
	}
	for node := range syntax.Preorder(words[0]) {
		if expansion, ok := node.(*syntax.ParamExp); ok && expansion.Param != nil && slices.Contains([]string{"SHELL", "BASH"}, expansion.Param.Value) {
			return "sh"
		}
	}
	_, name := path.Split(spelling(words[0]))
	return name
}

// operands skips the options at the start of a program's arguments.
func operands(args []*syntax.Word, valued string) []*syntax.Word {
	for len(args) > 0 {
		option := spelling(args[0])
		if len(option) < 2 || option[0] != '-' {
			break
		}
		if args = args[1:]; option == "--" {
			break
		}
		if option[1] != '-' && strings.IndexAny(option, valued) == len(option)-1 && len(args) > 0 {
			args = args[1:]
		}
	}
	return args
}

// unwrap gives the command that is run in the end.
func unwrap(words []*syntax.Word) []*syntax.Word {
	for {
		program := programOf(words)
		valued, wraps := wrapperOptions(program)
		if !wraps || program == "command" && len(words) > 1 && strings.EqualFold(spelling(words[1]), "-v") {
			return words
		}
		words = operands(words[1:], valued)
		if program == "timeout" && len(words) > 0 {
			words = words[1:]
		}
		for len(words) > 0 && strings.Contains(spelling(words[0]), "=") {
			words = words[1:]
		}
	}
}

// codeIn gives the words that are an interpreter's code or name its file. With none, it reads code from stdin.
func (in interpreter) codeIn(args []*syntax.Word) []*syntax.Word {
	rest := operands(args, in.code+in.valued)
	var code []*syntax.Word
	for i, arg := range args[:len(args)-len(rest)] {
		option := spelling(arg)
		if option == "-s" && in.code == "" {
			return nil
		}
		if at := strings.IndexAny(option, in.code); at > 0 && option[0] == '-' && option[1] != '-' {
			if at == len(option)-1 && i+1 < len(args) {
				arg = args[i+1]
			}
			code = append(code, arg)
		}
	}
	if len(code) == 0 && len(rest) > 0 && spelling(rest[0]) != "-" {
		return rest[:1]
	}
	return code
}

// remoteCommand gives the words that ssh joins, and hands to a shell.
func remoteCommand(args []*syntax.Word) []*syntax.Word {
	rest := operands(args, "BbcDEeFIiJLlmOoPpQRSWw")
	return rest[min(1, len(rest)):]
}

func (v *surveyor) refuseIn(words []*syntax.Word, why, cure string) {
	for _, word := range words {
		v.refuse(v.reaching(word, true), why, cure)
	}
}

// call checks the programs that are known to take an argument as code.
func (v *surveyor) call(all []*syntax.Word) {
	// A shell may be started by any program, as it is by find and docker.
	for i := 1; i+1 < len(all); i++ {
		if in, ok := interpreterNamed(programOf(all[i:])); ok && strings.HasPrefix(spelling(all[i+1]), "-") {
			v.refuseIn(in.codeIn(all[i+1:min(i+maxOptionWords, len(all))]), "is in the code that "+programOf(all[i:])+" runs", passAsArgument)
		}
	}
	words := unwrap(all)
	if len(words) == 0 {
		return
	}
	for _, word := range all[:len(all)-len(words)] {
		if name, _, assigns := strings.Cut(spelling(word), "="); assigns && name != "" && name[0] != '-' {
			v.refuse(marksIn(name), "names a variable", "use a fixed name")
			v.assign(name, word)
		}
	}
	program, args := programOf(words), words[1:]
	v.refuseIn(words[:1], "names the program to run", "choose among fixed programs with `case`")
	if in, ok := interpreterNamed(program); ok {
		v.refuseIn(in.codeIn(args), "is in the code that "+program+" runs", passAsArgument)
	}
	switch program {
	case "eval", "trap", "alias", "let", "compgen", "watch", "su":
		v.refuseIn(args, "is in the code that "+program+" runs", passAsArgument)
	case "source", ".":
		v.refuseIn(args[:min(1, len(args))], "names the code that is run", "choose among fixed files with `case`")
	case "ssh":
		v.refuseIn(remoteCommand(args), "is in the code that the remote shell runs", "send the value on stdin")
	case "read", "unset", "mapfile", "readarray", "getopts", "wait", "export", "declare", "typeset", "local", "readonly":
		v.variableNames(program, args)
	case "printf":
		v.printf(args)
	case "test", "[":
		v.test(args)
	}
}

func (v *surveyor) variableNames(program string, args []*syntax.Word) {
	if program == "read" {
		args = operands(args, "dinNptu")
	}
	for _, arg := range args {
		if name, _, assigns := strings.Cut(spelling(arg), "="); program == "export" && assigns && name != "" && len(marksIn(name)) == 0 {
			v.assign(name, arg)
		} else {
			v.refuse(v.reaching(arg, true), "is given to "+program+", which takes names of variables", "use a plain assignment")
		}
	}
}

func (v *surveyor) printf(args []*syntax.Word) {
	if len(args) > 1 && spelling(args[0]) == "-v" {
		v.name(args[1])
	}
	rest := operands(args, "v")
	if len(args) > 0 && len(marksIn(spelling(args[0]))) > 0 {
		rest = args
	}
	if len(rest) > 0 {
		format := strings.ReplaceAll(spelling(rest[0]), "%%", "")
		widths := marksIn(strings.Join(inDirective().FindAllString(format, -1), ""))
		for _, i := range marksIn(format) {
			v.slots[i].format = !slices.Contains(widths, i)
			v.slots[i].number = v.slots[i].number || !v.slots[i].format
		}
		// One that comes by way of a variable cannot be escaped, and could be "-v".
		v.computes = v.computes || len(v.reaching(rest[0], true)) > len(marksIn(format))
	}
}

// test looks for a value that could follow "-v".
func (v *surveyor) test(args []*syntax.Word) {
	for i := 1; i < len(args); i++ {
		if spelling(args[i-1]) == "-v" {
			v.name(args[i])
		}
		v.computes = v.computes || len(v.reaching(args[i-1], true)) > 0 && len(v.reaching(args[i], true)) > 0
	}
}

// input checks what is fed to a command, in case that reads code.
func (v *surveyor) input(from syntax.Node, to *syntax.Stmt) {
	call, ok := to.Cmd.(*syntax.CallExpr)
	if !ok {
		return
	}
	words := unwrap(call.Args)
	program := programOf(words)
	in, interprets := interpreterNamed(program)
	if interprets && len(in.codeIn(words[1:])) == 0 || program == "ssh" && len(remoteCommand(words[1:])) == 0 ||
		(interprets || program == "." || program == "source") && slices.ContainsFunc(words, func(word *syntax.Word) bool { return spelling(word) == "/dev/stdin" }) {
		v.refuse(v.reaching(from, true), "is in the code that "+program+" reads", passAsArgument)
	}
}
