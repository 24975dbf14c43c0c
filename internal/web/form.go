package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/secret/redact"
)

// An object that lies deeper, or has more members, is edited as JSON.
const (
	maxFormDepth   = 4
	maxFormMembers = 200
)

type fieldKind int

const (
	asJSON fieldKind = iota
	asText
	asSecret
	asNumber
	asSwitch
	asChoice
	asChoices
	asLines
	asGroup
)

// A field is one input of a form that is made from a JSON Schema.
type field struct {
	// key has dots between levels.
	key                      string
	kind                     fieldKind
	label, help, placeholder string
	required, advanced       bool
	// locked is set for what the config file sets.
	locked bool
	// choices are in JSON.
	choices []string
	// ofNumbers is set for lines that are numbers.
	ofNumbers       bool
	value, fallback any
	members         []field
}

// A formSource is what fields are made from.
type formSource struct {
	api.Form
	values any
	inFile []string
	// showsSecrets is for a tool's arguments, which are not stored.
	showsSecrets bool
}

// fields is nil for a schema that names no keys.
func (s formSource) fields() []field {
	parsed, _ := config.ParseValue(s.Schema)
	schema, _ := parsed.(config.Tree)
	return s.members(schema, nil)
}

func (s formSource) members(schema config.Tree, path []string) (fields []field) {
	properties, _ := schema["properties"].(config.Tree)
	required, _ := schema["required"].([]any)
	if len(path) >= maxFormDepth || len(properties) > maxFormMembers && path != nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		member, _ := properties[name].(config.Tree)
		if !strings.Contains(name, ".") { // No method can address such a key.
			f := s.field(member, append(slices.Clone(path), name))
			f.required = slices.Contains(required, any(name))
			fields = append(fields, f)
		}
	}
	rank := func(f field) int { return pick(f.kind == asGroup, 2, 0) + pick(f.required, 0, 1) }
	slices.SortStableFunc(fields, func(a, b field) int { return rank(a) - rank(b) })
	return fields
}

func (s formSource) field(schema config.Tree, path []string) field {
	key := strings.Join(path, ".")
	hint := s.Hints[key]
	f := field{
		key: key, label: cmp.Or(shown(hint.Label), shown(schema["title"]), spaced(path[len(path)-1])), help: cmp.Or(shown(hint.Help), shown(schema["description"])),
		placeholder: cmp.Or(shown(hint.Placeholder), shown(schema["default"])), advanced: hint.Advanced == true, locked: slices.Contains(s.inFile, path[0]),
		fallback: schema["default"], choices: choicesOf(schema),
	}
	values, _ := s.values.(config.Tree)
	f.value, _ = config.Get(values, path...)
	items, _ := schema["items"].(config.Tree)
	isSecret := !s.showsSecrets && host.Manifest{Sensitive: s.Sensitive}.HoldsSecret(key, pick[any](typeOf(schema) == "string", "text", nil))
	switch f.members = s.members(schema, path); {
	case f.members != nil:
		f.kind = asGroup
	case isSecret && f.choices == nil, f.value == redact.Mask:
		f.kind = asSecret
	case f.choices != nil:
		f.kind = asChoice
	case typeOf(schema) == "array" && choicesOf(items) != nil:
		f.kind, f.choices = asChoices, choicesOf(items)
	case typeOf(schema) == "array" && (typeOf(items) == "string" || typeOf(items) == "number"):
		f.kind, f.ofNumbers = asLines, typeOf(items) == "number"
	default:
		f.kind = map[string]fieldKind{"string": asText, "number": asNumber, "boolean": asSwitch}[typeOf(schema)]
	}
	if f.kind == asSwitch && f.value == nil {
		f.value = f.fallback == true
	}
	return f
}

// typeOf is empty where a schema allows several types, null aside.
func typeOf(schema config.Tree) string {
	named := schema["type"]
	if list, isList := named.([]any); isList {
		if list = slices.DeleteFunc(slices.Clone(list), func(name any) bool { return name == "null" }); len(list) == 1 {
			named = list[0]
		}
	}
	name, _ := named.(string)
	return pick(name == "integer", "number", name)
}

// choicesOf reads an enum, or a union of constants, which is how TypeBox writes one.
func choicesOf(schema config.Tree) (choices []string) {
	values, _ := schema["enum"].([]any)
	for _, union := range []string{"anyOf", "oneOf"} {
		branches, _ := schema[union].([]any)
		for _, branch := range branches {
			tree, _ := branch.(config.Tree)
			constant, isConstant := tree["const"]
			if !isConstant {
				return nil
			}
			values = append(values, constant)
		}
	}
	for _, value := range values {
		choices = append(choices, toJSON(value))
	}
	return choices
}

func shown(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	}
	return toJSON(value)
}

func shownChoice(choice string) string {
	value, _ := config.ParseValue([]byte(choice))
	return cmp.Or(shown(value), choice)
}

// spaced makes "Max results" of maxResults or max_results.
func spaced(key string) string {
	var label []rune
	var last rune
	for _, r := range key {
		switch {
		case label == nil:
			label = append(label, unicode.ToUpper(r))
		case r == '_' || r == '-':
			label = append(label, ' ')
		case unicode.IsUpper(r) && unicode.IsLower(last):
			label = append(label, ' ', unicode.ToLower(r))
		case unicode.IsUpper(r) && unicode.IsUpper(last) && unicode.IsLower(label[len(label)-1]):
			label[len(label)-1] = last
			label = append(label, r)
		default:
			label = append(label, r)
		}
		last = r
	}
	return string(label)
}

// name keeps a schema's keys apart from a form's own.
func (f field) name() string { return "field." + f.key }

// written is what the input holds before it is edited, as a browser would send it back.
func (f field) written() []string {
	list, _ := f.value.([]any)
	var items []string
	switch {
	case f.value == nil, f.kind == asSecret, f.kind == asSwitch && f.value != true:
		return nil
	case f.kind == asChoices:
		for _, choice := range f.choices {
			if slices.ContainsFunc(list, func(item any) bool { return toJSON(item) == choice }) {
				items = append(items, choice)
			}
		}
		return items
	case f.kind == asLines && list != nil:
		for _, item := range list {
			items = append(items, shown(item))
		}
		return items
	case f.kind == asChoice, f.kind == asJSON:
		return []string{indented(toJSON(f.value))}
	}
	return []string{shown(f.value)}
}

func (f field) text() string { return strings.Join(f.written(), "\n") }

// typed gives an input's value as plugins.config takes it, or "" if it was emptied.
func (f field) typed(sent []string) string {
	text := tidy(strings.Join(sent, "\n"))
	number := func(text string) string { return pick(json.Valid([]byte(text)), text, toJSON(text)) }
	switch {
	case f.kind == asSwitch:
		return fmt.Sprint(text != "")
	case f.kind == asChoices:
		return "[" + strings.Join(sent, ",") + "]"
	case text == "":
		return ""
	case f.kind == asText:
		return toJSON(text)
	case f.kind == asNumber:
		return number(text)
	case f.kind == asLines:
		var items []string
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" {
				items = append(items, pick(f.ofNumbers, number(line), toJSON(line)))
			}
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return text
}

// inputs leaves out the groups, and has their members.
func inputs(fields []field) (all []field) {
	for _, f := range fields {
		if all = append(all, inputs(f.members)...); f.kind != asGroup {
			all = append(all, f)
		}
	}
	return all
}

// edited compares with what the browser was given, so that a save does not undo what changed elsewhere meanwhile.
func (f field) edited(form url.Values) bool {
	return !f.locked && tidy(strings.Join(form[f.name()], "\n")) != tidy(form.Get("was."+f.key))
}

// blame finds the input that a message about prefix.key speaks of, and words the message with its label.
func (v *visit) blame(fields []field, prefix string) (name string) {
	if v.err == nil {
		return ""
	}
	var culprit field
	for _, f := range inputs(fields) {
		if strings.Contains(v.err.Error(), prefix+f.key) && len(f.key) > len(culprit.key) {
			culprit = f
		}
	}
	if culprit.key == "" {
		return ""
	}
	v.err = errors.New(strings.Replace(v.err.Error(), prefix+culprit.key, culprit.label, 1))
	return culprit.name()
}
