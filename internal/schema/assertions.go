package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

var typeNames = []string{"null", "boolean", "object", "array", "number", "integer", "string"}

// assertion compiles a keyword that tests the value itself. For any other it gives nil.
func (c *compiler) assertion(node map[string]any, keyword, at string) test {
	value := node[keyword]
	switch keyword {
	case "title", "description", "$comment":
		as[string](c, value, at)
	case "type":
		return c.types(value, at)
	case "enum":
		options, _ := as[[]any](c, value, at)
		return oneOfThese(options)
	case "const":
		return oneOfThese([]any{value})
	case "required":
		return required(c.names(value, at), "")
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		return c.bound(node, keyword, at)
	case "multipleOf":
		return c.multiple(value, at)
	case "minLength", "maxLength":
		return sized(keyword, c.count(value, at), utf8.RuneCountInString)
	case "minItems", "maxItems":
		return sized(keyword, c.count(value, at), func(list []any) int { return len(list) })
	case "minProperties", "maxProperties":
		return sized(keyword, c.count(value, at), func(object map[string]any) int { return len(object) })
	case "uniqueItems":
		if wanted, _ := as[bool](c, value, at); wanted {
			return on(unique)
		}
	case "pattern":
		source, _ := as[string](c, value, at)
		compiled := c.pattern(source, at)
		return on(func(c *checker, s string) bool { return compiled.matches(c, s) || c.fail(" must match %s", source) })
	case "format":
		name, _ := as[string](c, value, at)
		if valid := formatCalled(name); valid != nil {
			return on(func(c *checker, s string) bool { return valid(s) || c.fail(" must be a valid %s", name) })
		}
	}
	return nil
}

// on makes a test that values of other types pass.
func on[T any](try func(*checker, T) bool) test {
	return func(c *checker, value any) bool {
		typed, applies := value.(T)
		return !applies || try(c, typed)
	}
}

func never(c *checker, _ any) bool { return c.fail(" is not allowed") }

func typeOf(value any) string {
	switch value.(type) {
	case bool:
		return "boolean"
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case json.Number:
		return "number"
	case string:
		return "string"
	}
	return "null"
}

// exact is zero for the empty text that a faulty keyword leaves.
func exact(number json.Number) *big.Rat {
	if parsed, ok := new(big.Rat).SetString(string(number)); ok {
		return parsed
	}
	return new(big.Rat)
}

func isInteger(value any) bool {
	number, ok := value.(json.Number)
	return ok && (!strings.ContainsAny(string(number), ".eE") || exact(number).IsInt())
}

func (c *compiler) count(value any, at string) int {
	number, _ := value.(json.Number)
	if !isInteger(value) || exact(number).Sign() < 0 {
		c.complain(at, "must be a whole number, 0 or more")
	}
	count, _ := number.Float64()
	return int(min(count, math.MaxInt32))
}

func (c *compiler) names(value any, at string) (names []string) {
	list, _ := as[[]any](c, value, at)
	for i, item := range list {
		name, _ := as[string](c, item, below(at, strconv.Itoa(i)))
		names = append(names, name)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		c.complain(at, "must not have a name twice")
	}
	return names
}

func (c *compiler) types(value any, at string) test {
	if one, ok := value.(string); ok {
		value = []any{one}
	}
	wanted := c.names(value, at)
	if len(wanted) == 0 || slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(typeNames, name) }) {
		c.complain(at, "must be one of %s, or a list of them", strings.Join(typeNames, ", "))
	}
	return func(c *checker, value any) bool {
		return slices.Contains(wanted, typeOf(value)) || slices.Contains(wanted, "integer") && isInteger(value) ||
			c.fail(" must be %s, not %s", strings.Join(wanted, " or "), typeOf(value))
	}
}

func required(keys []string, when string) test {
	return on(func(c *checker, object map[string]any) bool {
		passed := c.spend(len(keys))
		for _, key := range keys {
			if _, there := object[key]; !there {
				passed = c.fail(".%s is required%s", key, when)
			}
		}
		return passed
	})
}

// bound also reads draft 4, in which the exclusive keywords are switches on the plain ones.
func (c *compiler) bound(node map[string]any, keyword, at string) test {
	exclusive := strings.HasPrefix(keyword, "exclusive")
	if _, isSwitch := node[keyword].(bool); isSwitch && exclusive {
		return nil
	}
	beyond, words, itsSwitch := -1, [2]string{"at least", "over"}, "exclusiveMinimum"
	if strings.HasSuffix(keyword, "aximum") {
		beyond, words, itsSwitch = 1, [2]string{"at most", "under"}, "exclusiveMaximum"
	}
	word := words[0]
	if exclusive = exclusive || node[itsSwitch] == true; exclusive {
		word = words[1]
	}
	written, _ := as[json.Number](c, node[keyword], at)
	limit := exact(written)
	return on(func(c *checker, number json.Number) bool {
		side := exact(number).Cmp(limit)
		return side == -beyond || side == 0 && !exclusive || c.fail(" must be %s %s", word, written)
	})
}

func (c *compiler) multiple(value any, at string) test {
	written, _ := value.(json.Number)
	step := exact(written)
	if step.Sign() <= 0 {
		c.complain(at, "must be a number over 0")
	}
	return on(func(c *checker, number json.Number) bool {
		return new(big.Rat).Quo(exact(number), step).IsInt() || c.fail(" must be a multiple of %s", written)
	})
}

func sized[T any](keyword string, limit int, sizeOf func(T) int) test {
	isLeast := strings.HasPrefix(keyword, "min")
	return on(func(c *checker, value T) bool {
		size := sizeOf(value)
		return size == limit || size > limit == isLeast || c.fail(": %s is %d, and it has %d", keyword, limit, size)
	})
}

func oneOfThese(options []any) test {
	allowed := make(map[string]bool, len(options))
	for _, option := range options {
		allowed[string(appendKey(nil, option))] = true
	}
	return func(c *checker, value any) bool {
		if passed := allowed[c.keyOf(value)]; passed || c.silent() {
			return passed
		}
		shown := make([]string, len(options))
		for i, option := range options {
			written, _ := json.Marshal(option)
			if shown[i] = string(written); typeOf(option) == "string" {
				shown[i] = fmt.Sprintf("'%s'", option)
			}
		}
		if len(options) == 1 {
			return c.fail(": value must be %s", shown[0])
		}
		return c.fail(": value must be one of %s", strings.Join(shown, ", "))
	}
}

func unique(c *checker, list []any) bool {
	seen := make(map[string]int, len(list))
	for i, item := range list {
		key := c.keyOf(item)
		if earlier, twice := seen[key]; twice {
			return c.fail(": items at %d and %d are equal", earlier, i)
		}
		seen[key] = i
	}
	return true
}

// keyOf is the same text for equal values, such as 1 and 1.0.
func (c *checker) keyOf(value any) string {
	const bytesPerStep = 64
	key := appendKey(nil, value)
	c.spend(len(key) / bytesPerStep)
	return string(key)
}

func appendKey(key []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		key = strconv.AppendQuote(key, value)
	case json.Number:
		key = append(key, exact(value).RatString()...)
	case []any:
		key = append(key, '[')
		for _, item := range value {
			key = appendKey(key, item)
		}
	case map[string]any:
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(value)) {
			key = appendKey(appendKey(key, name), value[name])
		}
	default:
		key = fmt.Append(key, value)
	}
	return append(key, ';')
}
