package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/chela-gateway/chela/internal/text"
)

func parseYAML(data []byte) (value any, err error) {
	defer func() {
		if recover() != nil { // The library panics on some malformed tags.
			err = errors.New("it is not valid YAML")
		}
	}()
	if !utf8.Valid(data) {
		return nil, errNotUTF8
	}
	data = []byte(PlainSpaces(string(data)))
	if err = checkYAMLSize(lexer.Tokenize(string(data))); err == nil {
		data, err = yaml.YAMLToJSON(data)
	}
	if fault, ok := errors.AsType[yaml.Error](err); ok {
		said := fault.GetMessage()
		if strings.HasPrefix(said, "found character '\t'") {
			said = "YAML is indented with spaces, not tabs"
		}
		return nil, faultAtToken(fault.GetToken(), errors.New(said))
	} else if err != nil {
		return nil, err
	}
	if value, err = ParseValue(data); err != nil {
		return nil, errors.New(err.Error()) // A place in the JSON is no place in the file.
	}
	return value, nil
}

// layout matches what gives a line of YAML its place: its indent, its dashes, and a key with the gap after it.
var layout = text.Pattern(`(?m)^[ \x{a0}]*(?:-[ \x{a0}]+)*(?:[\w"'$./-]+:[ \x{a0}]+)?`)

// PlainSpaces mends YAML that was copied from a web page, whose no-break spaces would be read as part of a key.
func PlainSpaces(source string) string {
	if !strings.Contains(source, "\u00a0") {
		return source
	}
	return layout().ReplaceAllStringFunc(source, strings.NewReplacer("\u00a0", " ").Replace)
}

func faultAtToken(at *token.Token, err error) error {
	return syntaxError{at.Position.Line, at.Position.Column, err}
}

// checkYAMLSize refuses a small file that would be huge or very deep once read.
func checkYAMLSize(tokens token.Tokens) error {
	brackets := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		}
		// Without brackets, each level starts further right; four columns are the widest usual step.
		indented := (t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType) && t.Position.Column > 4*maxDepth
		if brackets > maxDepth || indented {
			return faultAtToken(t, errTooDeep)
		}
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return err
	}
	size := &expansion{anchors: map[string]int{}}
	for _, document := range file.Docs {
		ast.Walk(size, document.Body)
	}
	if size.bytes > maxFileBytes {
		return fmt.Errorf("its aliases expand to over %d MiB", maxFileBytes>>20)
	}
	return nil
}

// expansion measures YAML as if each alias were written out.
type expansion struct {
	bytes   int
	anchors map[string]int
}

func (e *expansion) Visit(node ast.Node) ast.Visitor {
	if node == nil || e.bytes > maxFileBytes {
		return nil
	}
	switch node := node.(type) {
	case *ast.AnchorNode:
		before := e.bytes
		ast.Walk(e, node.Value)
		e.anchors[node.Name.GetToken().Value] = e.bytes - before
		return nil
	case *ast.AliasNode:
		e.bytes += e.anchors[node.Value.GetToken().Value]
		return nil
	}
	e.bytes += max(len(node.GetToken().Value), 1)
	return e
}
