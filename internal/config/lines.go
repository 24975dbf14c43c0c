package config

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/chela-gateway/chela/internal/text"
)

// Lines knows where each key and list item of a file stands.
type Lines struct {
	file string
	// byKey has keys in lower case, with dots between levels.
	byKey map[string]int
}

// LinesOf knows no line in a file that cannot be read.
func LinesOf(file string) Lines {
	lines := Lines{file, map[string]int{}}
	if _, err := ReadFile(file); err != nil {
		return lines
	}
	data, _ := text.ReadFile(file)
	if !isYAML(file) {
		lines.scanJSON5(data)
	} else if parsed, err := parser.ParseBytes(data, 0); err == nil {
		for _, document := range parsed.Docs {
			lines.scanYAML(document.Body, "")
		}
	}
	return lines
}

// At gives "file:line" for a key with dots between its levels. One that is absent is placed where it would belong.
func (l Lines) At(key string) string {
	key = "." + strings.ToLower(key)
	for key != "" && l.byKey[key] == 0 {
		key = key[:strings.LastIndexByte(key, '.')]
	}
	return fmt.Sprintf("%s:%d", l.file, max(l.byKey[key], 1))
}

// Has reports whether the file has a key.
func (l Lines) Has(key string) bool { return l.byKey["."+strings.ToLower(key)] > 0 }

func below(parent, key string) string {
	return parent + "." + strings.ToLower(strings.TrimSpace(strings.Trim(strings.TrimSpace(key), `"'`)))
}

func (l Lines) scanYAML(node ast.Node, at string) {
	switch node := node.(type) {
	case *ast.AnchorNode:
		l.scanYAML(node.Value, at)
	case *ast.MappingNode:
		for _, member := range node.Values {
			l.scanYAML(member, at)
		}
	case *ast.MappingValueNode:
		key := below(at, node.Key.GetToken().Value)
		l.byKey[key] = node.Key.GetToken().Position.Line
		l.scanYAML(node.Value, key)
	case *ast.SequenceNode:
		for i, item := range node.Values {
			key := below(at, strconv.Itoa(i))
			l.byKey[key] = item.GetToken().Position.Line
			l.scanYAML(item, key)
		}
	}
}

// scanJSON5 takes only what is valid.
func (l Lines) scanJSON5(data []byte) {
	type level struct {
		key           string
		isList, isDue bool
		items         int
	}
	code, _ := withoutComments(data)
	open, key, line := []level{{}}, "", 1
	for at, size, start := 0, 0, 0; at < len(code); at += size {
		size, _ = nextToken(code[at:])
		inner := &open[len(open)-1]
		if inner.isDue && code[at] != ' ' && code[at] != ']' {
			key = below(inner.key, strconv.Itoa(inner.items))
			l.byKey[key], inner.isDue = line, false
			inner.items++
		}
		switch code[at] {
		case '{', '[':
			open, start = append(open, level{key: key, isList: code[at] == '[', isDue: code[at] == '['}), at+1
		case '}', ']':
			open = open[:max(len(open)-1, 1)]
		case ',':
			inner.isDue, start = inner.isList, at+1
		case ':':
			key = below(inner.key, string(code[start:at]))
			l.byKey[key] = line
		}
		line += bytes.Count(data[at:at+size], []byte("\n"))
	}
}

var keyLike = text.Pattern(`[A-Za-z_$][\w$-]*(?:\.[\w$-]+|\[\d+\])*`)

// Place puts the file and a line before a complaint. The line is that of the key which the
// complaint starts with or calls unknown, as those of [Decode] do.
func (l Lines) Place(complaint string) string {
	key := keyLike().FindString(strings.TrimPrefix(complaint, "unknown key "))
	key = strings.NewReplacer("[", ".", "]", "").Replace(key)
	if first, _, _ := strings.Cut(key, "."); !l.Has(first) {
		return l.file + ": " + complaint
	}
	return l.At(key) + ": " + complaint
}
