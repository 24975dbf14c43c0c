package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	maxSchemaBytes  = 1 << 20
	maxSchemaValues = 10_000
	// maxRules is how many rules may apply to one value, with every $ref written out.
	maxRules = 10_000
	// maxDepth holds for schemas and for values.
	maxDepth = 100
	// Numbers are compared exactly, so their size costs time.
	maxNumberBytes   = 400
	maxExponentBytes = 3

	// checkTimeout covers the steps that are slow rather than many.
	checkTimeout = 3 * time.Second
	// patternTimeout stops a pattern that backtracks without end.
	patternTimeout = 250 * time.Millisecond
)

var errTooMuchWork = errors.New("checking it against the schema takes too much work; simplify the value or the schema")

// stepsFor is how many steps a check may take, each about one rule applied to one value. No limit on
// the schema alone could do: a sound recursive schema may double its work at each level of a value.
func stepsFor(valueBytes int) int { return 200_000 + 4*valueBytes }

// decode reads JSON that is within the limits, and has at most maxValues values.
func decode(data []byte, maxValues int) (any, error) {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("not valid JSON: more follows its end")
	}
	values := 0
	if err := checkShape(value, 0, &values); err != nil {
		return nil, err
	}
	if values > maxValues {
		return nil, fmt.Errorf("it holds over %d values", maxValues)
	}
	return value, nil
}

func checkShape(value any, depth int, values *int) error {
	if *values++; depth > maxDepth {
		return fmt.Errorf("it nests over %d levels deep", maxDepth)
	}
	members, _ := value.([]any)
	switch value := value.(type) {
	case map[string]any:
		members = slices.Collect(maps.Values(value))
	case json.Number:
		_, exponent, _ := strings.Cut(strings.ToLower(string(value)), "e")
		if len(value) > maxNumberBytes || len(strings.TrimLeft(exponent, "+-0")) > maxExponentBytes {
			return errors.New("it holds a number that is out of range")
		}
	}
	for _, member := range members {
		if err := checkShape(member, depth+1, values); err != nil {
			return err
		}
	}
	return nil
}

// checkExpansion refuses references that loop, or multiply, without moving on to a part of the value.
func checkExpansion(rules []*rule) error {
	sizes := map[*rule]int{}
	var sizeOf func(*rule) int
	sizeOf = func(r *rule) int {
		if sizes[r] == 0 {
			sizes[r] = maxRules + 1 // What it comes to, should it lead back to itself.
			size := 1
			for _, next := range r.inPlace() {
				size = min(size+sizeOf(next), maxRules+1)
			}
			sizes[r] = size
		}
		return sizes[r]
	}
	for _, r := range rules {
		if sizeOf(r) > maxRules {
			return fmt.Errorf("schema: #%s refers to itself, or expands to over %d rules for one value", r.place, maxRules)
		}
	}
	return nil
}
