package microclaw

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// quoting is how the shell reads the text around a placeholder.
type quoting int

const (
	bare quoting = iota + 1
	// doubleQuoted also stands for a here-document.
	doubleQuoted
	singleQuoted
	dollarQuoted
	comment
)

// references expand a variable to one piece of text, and leave the quoting as it was.
var references = [...]string{bare: `"${%s}"`, doubleQuoted: `${%s}`, singleQuoted: `'"${%s}"'`, dollarQuoted: `'"${%s}"$'`, comment: "%s"}

// evaluatedVariables are those whose values the shell, or the loader of a program, acts on.
var evaluatedVariables = []string{"BASH_ENV", "ENV", "PS4", "PATH", "LD_PRELOAD", "LD_LIBRARY_PATH", "RANDOM", "SRANDOM", "OPTIND", "HISTCMD", "SECONDS"}

// A surveyor works out what each placeholder's place calls for.
type surveyor struct {
	*script
	// holds has the placeholders whose values each variable is assigned.
	holds map[string][]int
	err   error
}

func (s *script) survey(file *syntax.File) error {
	s.slots = make([]slot, len(s.names))
	v := &surveyor{script: s, holds: map[string][]int{}}
	v.followAssignments(file)
	for node := range syntax.Preorder(file) {
		v.noteQuoting(node)
		v.noteEvaluation(node)
	}
	for i := range s.slots {
		slot := &s.slots[i]
		if slot.quoting == 0 {
			v.refuse([]int{i}, "is part of a name or a pattern", "make it an argument")
			continue
		}
		reference := references[slot.quoting]
		if slot.number && slot.quoting == bare {
			reference = references[doubleQuoted] // Not every shell takes quotes in arithmetic, and a number needs none.
		}
		slot.reference = fmt.Sprintf(reference, variable(i))
	}
	return v.err
}

func (v *surveyor) refuse(found []int, why, cure string) {
	if len(found) > 0 && v.err == nil {
		v.err = fmt.Errorf("%s %s, so its value would not be data; %s", v.placeholder(found[0]), why, cure)
	}
}

// followAssignments also notes the variables that are read and never assigned.
func (v *surveyor) followAssignments(file *syntax.File) {
	read := map[string]bool{}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil {
				v.assign(node.Name.Value, node)
			}
		case *syntax.WordIter:
			v.assign(node.Name.Value, node)
		case *syntax.ParamExp:
			if node.Param != nil && node.Exp == nil {
				read[node.Param.Value] = true
			}
		}
	}
	v.reads = slices.DeleteFunc(slices.Sorted(maps.Keys(read)), func(name string) bool {
		_, assigned := v.holds[name]
		return assigned
	})
}

func (v *surveyor) assign(name string, node syntax.Node) {
	v.holds[name] = slices.Compact(slices.Sorted(slices.Values(append(v.holds[name], v.reaching(node, false)...))))
	if slices.Contains(evaluatedVariables, name) {
		v.refuse(v.holds[name], "is assigned to "+name, "use another variable")
	}
}

// reaching gives the placeholders whose values become part of a node's text, by way of variables too.
// With deep set, that includes those which a command inside it is given, and may print.
func (v *surveyor) reaching(node syntax.Node, deep bool) (found []int) {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			found = append(found, marksIn(node.Value)...)
		case *syntax.SglQuoted:
			found = append(found, marksIn(node.Value)...)
		case *syntax.ParamExp:
			if node.Length {
				return false
			} else if node.Param != nil {
				found = append(found, v.holds[node.Param.Value]...)
			}
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp:
			return deep
		}
		return true
	})
	return found
}

// noteQuoting meets a word after the node that has it, so a here-document's is already settled.
func (v *surveyor) noteQuoting(node syntax.Node) {
	note := func(source string, how quoting) {
		for _, i := range marksIn(source) {
			v.slots[i].quoting = cmp.Or(v.slots[i].quoting, how)
		}
	}
	noteParts := func(parts []syntax.WordPart, how quoting) {
		for _, part := range parts {
			if literal, ok := part.(*syntax.Lit); ok {
				note(literal.Value, how)
			}
		}
	}
	switch node := node.(type) {
	case *syntax.Redirect:
		if node.Hdoc != nil {
			noteParts(node.Hdoc.Parts, doubleQuoted)
		}
	case *syntax.Word:
		noteParts(node.Parts, bare)
	case *syntax.DblQuoted:
		noteParts(node.Parts, doubleQuoted)
	case *syntax.SglQuoted:
		if node.Dollar {
			note(node.Value, dollarQuoted)
		}
		note(node.Value, singleQuoted)
	case *syntax.Comment:
		note(node.Text, comment)
	}
}

// noteEvaluation finds the places where the shell does more with a text than pass it on.
func (v *surveyor) noteEvaluation(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.ArithmExp:
		v.arithmetic(node.X)
	case *syntax.ArithmCmd:
		v.arithmetic(node.X)
	case *syntax.LetClause:
		v.arithmetic(node.Exprs...)
	case *syntax.CStyleLoop:
		v.arithmetic(node.Init, node.Cond, node.Post)
	case *syntax.Assign:
		v.arithmetic(node.Index)
	case *syntax.ArrayElem:
		v.arithmetic(node.Index)
	case *syntax.ParamExp:
		v.expansion(node)
	case *syntax.BinaryTest:
		if slices.Contains([]syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}, node.Op) {
			v.number(node.X)
			v.number(node.Y)
		}
	case *syntax.UnaryTest:
		if node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar {
			v.name(node.X)
		}
	case *syntax.DeclClause:
		v.declaration(node)
	case *syntax.Redirect:
		switch node.Op {
		case syntax.DplOut, syntax.DplIn: // bash expands a word that is no number twice.
			v.number(node.Word)
		case syntax.Hdoc, syntax.DashHdoc:
			v.refuse(v.reaching(node.Word, true), "ends a here-document", "use a fixed word")
		}
	case *syntax.CallExpr:
		v.call(node.Args)
	case *syntax.Stmt:
		for _, redirect := range node.Redirs {
			if redirect.Hdoc != nil {
				v.input(redirect.Hdoc, node)
			} else if redirect.Op == syntax.WordHdoc || redirect.Op == syntax.RdrIn {
				v.input(redirect.Word, node)
			}
		}
	case *syntax.BinaryCmd:
		if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
			v.input(node.X, node.Y)
		}
	}
}

func (v *surveyor) arithmetic(expressions ...syntax.ArithmExpr) {
	for _, expression := range expressions {
		if expression != nil {
			v.number(expression)
		}
	}
}

// number notes a text that is evaluated as arithmetic, where a variable needs no dollar sign.
func (v *surveyor) number(expression syntax.Node) {
	found := v.reaching(expression, false)
	for node := range syntax.Preorder(expression) {
		switch node := node.(type) {
		case *syntax.Lit:
			found = append(found, v.holds[node.Value]...)
			v.computes = v.computes || strings.ContainsFunc(node.Value, func(r rune) bool { return 'A' <= r && r <= 'z' })
		case *syntax.ParamExp, *syntax.CmdSubst, *syntax.SglQuoted:
			v.computes = true
		}
	}
	for _, i := range found {
		v.slots[i].number = true
	}
}

// name notes a text that is taken as the name of a variable.
func (v *surveyor) name(word syntax.Node) {
	v.refuse(v.reaching(word, true), "names a variable", "use a fixed name")
	if word, ok := word.(*syntax.Word); !ok || word.Lit() == "" {
		v.computes = true
	}
}

func (v *surveyor) expansion(node *syntax.ParamExp) {
	v.arithmetic(node.Index)
	if node.Slice != nil {
		v.arithmetic(node.Slice.Offset, node.Slice.Length)
	}
	if node.Param != nil && (node.Excl || node.Exp != nil && node.Exp.Op == syntax.OtherParamOps && node.Exp.Word.Lit() == "P") {
		v.refuse(v.holds[node.Param.Value], "is expanded twice", `use "$`+node.Param.Value+`"`)
		v.computes = true
	}
}

// declaration lets through only those that cannot give a variable a type under which its value is evaluated.
func (v *surveyor) declaration(node *syntax.DeclClause) {
	typed := node.Variant.Value != "export" && node.Variant.Value != "local"
	for _, arg := range node.Args {
		if arg.Name == nil && arg.Value != nil {
			v.name(arg.Value)
			v.computes = v.computes || strings.ContainsAny(arg.Value.Lit(), "in")
			typed = true
		} else if typed {
			v.refuse(v.reaching(arg, true), "is given to "+node.Variant.Value, "use a plain assignment")
		}
	}
}
