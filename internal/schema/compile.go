package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A compiler turns one document into rules, and collects what is wrong with it.
type compiler struct {
	rules   map[string]*rule
	inOrder []*rule
	tracks  bool

	resources  map[string]*resource
	references []reference
	problems   []string
}

func newCompiler() *compiler {
	return &compiler{rules: map[string]*rule{}, resources: map[string]*resource{}}
}

func (c *compiler) complain(place, format string, args ...any) {
	c.problems = append(c.problems, "schema"+pointerUnescaper.Replace(strings.ReplaceAll(place, "/", "."))+" "+fmt.Sprintf(format, args...))
}

// as gives a keyword's value as the type that it must have.
func as[T any](c *compiler, value any, place string) (typed T, ok bool) {
	if typed, ok = value.(T); !ok {
		c.complain(place, "must be %s, not %s", typeOf(typed), typeOf(value))
	}
	return typed, ok
}

func (c *compiler) compile(node any, place string, in *resource) *rule {
	if known := c.rules[place]; known != nil {
		return known
	}
	r := &rule{place: place, minContains: 1, maxContains: math.MaxInt}
	c.rules[place], c.inOrder = r, append(c.inOrder, r)
	switch node := node.(type) {
	case bool:
		if !node {
			r.tests, r.refusesAll = []test{never}, true
		}
	case map[string]any:
		in = c.identify(node, r, in)
		for keyword, value := range node {
			at := below(place, keyword)
			if made := c.assertion(node, keyword, at); made != nil {
				r.tests = append(r.tests, made)
			}
			c.applicator(r, node, keyword, at, in)
			if keyword == "default" {
				r.fallback, _ = json.Marshal(value) // It came from JSON.
			}
		}
		if _, refers := node["$ref"]; refers && in.refStandsAlone {
			*r = rule{place: place, fallback: r.fallback}
		}
	default:
		c.complain(place, "must be boolean or object, not %s", typeOf(node))
	}
	return r
}

// applicator compiles a keyword that holds other rules, or leads to one.
func (c *compiler) applicator(r *rule, node map[string]any, keyword, at string, in *resource) {
	value := node[keyword]
	_, hasTuple := node["items"].([]any)
	if field := r.slotFor(keyword); field != nil {
		*field, c.tracks = c.compile(value, at, in), c.tracks || strings.HasPrefix(keyword, "unevaluated")
	}
	switch keyword {
	case "$ref":
		if target, ok := as[string](c, value, at); ok {
			c.references = append(c.references, reference{r, target, in})
		}
	case "$dynamicRef", "$recursiveRef":
		c.complain(at, "has a cost that cannot be known; use $ref")
	case "$defs", "definitions":
		c.compileEach(value, at, in)
	case "allOf":
		r.allOf = c.compileList(value, at, in)
	case "anyOf":
		r.anyOf = c.compileList(value, at, in)
	case "oneOf":
		r.oneOf = c.compileList(value, at, in)
	case "properties":
		r.properties = c.compileEach(value, at, in)
	case "patternProperties":
		for source, each := range c.compileEach(value, at, in) {
			r.patternProperties = append(r.patternProperties, patternRule{c.pattern(source, at), each})
		}
	case "dependencies", "dependentSchemas", "dependentRequired":
		c.dependencies(r, keyword, value, at, in)
	case "prefixItems":
		r.prefixItems = c.compileList(value, at, in)
	case "items":
		if hasTuple {
			r.prefixItems = c.compileList(value, at, in)
		} else {
			r.items = c.compile(value, at, in)
		}
	case "additionalItems":
		if rest := c.compile(value, at, in); hasTuple {
			r.items = rest
		}
	case "minContains":
		r.minContains = c.count(value, at)
	case "maxContains":
		r.maxContains = c.count(value, at)
	}
}

// slotFor gives the field of a keyword that holds just one rule, or nil.
func (r *rule) slotFor(keyword string) **rule {
	switch keyword {
	case "not":
		return &r.not
	case "if":
		return &r.premise
	case "then":
		return &r.then
	case "else":
		return &r.otherwise
	case "additionalProperties":
		return &r.additionalProperties
	case "propertyNames":
		return &r.propertyNames
	case "unevaluatedProperties":
		return &r.unevaluatedProperties
	case "contains":
		return &r.contains
	case "unevaluatedItems":
		return &r.unevaluatedItems
	}
	return nil
}

func (c *compiler) compileList(value any, place string, in *resource) (rules []*rule) {
	list, ok := as[[]any](c, value, place)
	if ok && len(list) == 0 {
		c.complain(place, "must not be empty")
	}
	for i, node := range list {
		rules = append(rules, c.compile(node, below(place, strconv.Itoa(i)), in))
	}
	return rules
}

func (c *compiler) compileEach(value any, place string, in *resource) map[string]*rule {
	nodes, _ := as[map[string]any](c, value, place)
	rules := make(map[string]*rule, len(nodes))
	for name, node := range nodes {
		rules[name] = c.compile(node, below(place, name), in)
	}
	return rules
}

// dependencies compiles what must hold once a key is there: a schema, or a list of further keys.
func (c *compiler) dependencies(r *rule, keyword string, value any, place string, in *resource) {
	nodes, _ := as[map[string]any](c, value, place)
	for name, node := range nodes {
		at := below(place, name)
		if _, isList := node.([]any); keyword == "dependentRequired" || isList && keyword == "dependencies" {
			r.dependents = append(r.dependents, dependent{name, &rule{place: at, tests: []test{required(c.names(node, at), " with "+name)}}})
		} else {
			r.dependents = append(r.dependents, dependent{name, c.compile(node, at, in)})
		}
	}
}
