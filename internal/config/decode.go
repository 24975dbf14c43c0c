package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/internal/text"
)

// Decode fills the struct that into points to, going by its json tags. It
// warns of each key that the struct lacks, and fails with the key of each value
// of the wrong kind. Both name keys as lying under path.
func Decode(value, into any, path ...string) (warnings []string, err error) {
	var c checker
	data, err := json.Marshal(c.check(value, reflect.TypeOf(into), path))
	if err = errors.Join(append(c.problems, err)...); err != nil {
		return c.warnings, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // A plugin's config may hold ids that a float64 would round.
	return c.warnings, decoder.Decode(into)
}

// Respell returns tree with each key that Settings knows in its proper letter
// case, so that trees can be merged and searched.
func Respell[Settings any](tree Tree) Tree {
	respelled, _ := new(checker).check(tree, reflect.TypeFor[Settings](), nil).(Tree)
	return respelled
}

// Known returns tree without the keys that Settings lacks, and lists those.
func Known[Settings any](tree Tree) (known Tree, unknown []string) {
	c := checker{dropUnknown: true}
	known, _ = c.check(tree, reflect.TypeFor[Settings](), nil).(Tree)
	return known, c.dropped
}

type checker struct {
	dropUnknown bool
	dropped     []string
	warnings    []string
	problems    []error
}

func (c *checker) check(value any, want reflect.Type, path []string) any {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	tree, isTree := value.(Tree)
	list, isList := value.([]any)
	switch {
	case isTree && want.Kind() == reflect.Struct:
		return c.checkFields(tree, want, path)
	case isTree && want.Kind() == reflect.Map:
		checked := Tree{}
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			checked[key] = c.check(tree[key], want.Elem(), append(path, key))
		}
		return checked
	case isList && want.Kind() == reflect.Slice && want != reflect.TypeFor[json.RawMessage]():
		checked := make([]any, len(list))
		for i, item := range list {
			checked[i] = c.check(item, want.Elem(), append(path, fmt.Sprint(i)))
		}
		return checked
	}
	if fits(value, want) {
		return value
	}
	if meant := respellScalar(value); meant != nil && want.Kind() != reflect.String && fits(meant, want) {
		return meant
	}
	c.problems = append(c.problems, fmt.Errorf("%s must be %s", strings.Join(path, "."), describe(want)))
	return value
}

func fits(value any, want reflect.Type) bool {
	if value == nil || reflect.TypeOf(value).AssignableTo(want) {
		return true
	}
	data, _ := json.Marshal(value)
	return json.Unmarshal(data, reflect.New(want).Interface()) == nil
}

// respellScalar reads a number or a boolean that is written as 80.0, or as text, which "${PORT}" always is.
func respellScalar(value any) any {
	written := strings.TrimSuffix(strings.TrimSpace(fmt.Sprint(value)), ".0")
	var meant any
	_ = json.Unmarshal([]byte(written), &meant) // What is not JSON stays nil.
	switch meant.(type) {
	case float64:
		return json.Number(written)
	case bool:
		return meant
	}
	return nil
}

func (c *checker) checkFields(tree Tree, want reflect.Type, path []string) Tree {
	names, types := fieldsOf(want)
	checked := Tree{}
	for _, key := range slices.Sorted(maps.Keys(tree)) {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(key)) })
		if i >= 0 && (key == names[i] || !has(tree, names[i]) && !has(checked, names[i])) {
			checked[names[i]] = c.check(tree[key], types[i], append(path, names[i]))
			continue
		}
		if c.dropUnknown {
			c.dropped = append(c.dropped, strings.Join(append(path, key), "."))
			continue
		}
		checked[key] = tree[key]
		if i >= 0 {
			c.problems = append(c.problems, fmt.Errorf("%s is given twice, once as %q; merge the two", strings.Join(append(path, names[i]), "."), key))
		} else if key != "$schema" {
			cure := text.Suggest(key, names)
			if cure == "" && len(path) > 0 && slices.Contains(names, "entries") {
				cure = "; if it is an id, it goes under " + strings.Join(path, ".") + ".entries"
			}
			c.warnings = append(c.warnings, fmt.Sprintf("unknown key %s is ignored%s", strings.Join(append(path, key), "."), cure))
		}
	}
	return checked
}

type fieldList struct {
	names []string
	types []reflect.Type
}

var fieldLists sync.Map

// fieldsOf lists a struct's keys and their types.
func fieldsOf(of reflect.Type) (names []string, types []reflect.Type) {
	if known, found := fieldLists.Load(of); found {
		return known.(fieldList).names, known.(fieldList).types
	}
	for _, field := range slices.Backward(reflect.VisibleFields(of)) { // Of two with one key, the later holds.
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names, types = append(names, name), append(types, field.Type)
		}
	}
	fieldLists.Store(of, fieldList{names, types})
	return names, types
}

func has(tree Tree, key string) bool {
	_, found := tree[key]
	return found
}

func describe(want reflect.Type) string {
	switch want.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text in quotes"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list, […]"
	default:
		return "an object, {…}"
	}
}
