// Package schema checks values against the JSON Schemas that plugins supply.
// Strangers write those, so the work that one can cause is bounded.
//
// It reads drafts 4 to 2020-12 as one language, since unlabelled schemas mix them. The libraries
// either compile every metaschema as each of our processes starts, or cannot be stopped, or
// quote values in their errors. The tests compare it with one of them.
package schema

import (
	"encoding/json"
	"fmt"
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	root *rule
	// tracks is whether any rule asks which members the others have evaluated.
	tracks bool
}

// Compile reads a schema, which may refer to nothing outside itself.
func Compile(source json.RawMessage) (*Schema, error) {
	if len(source) > maxSchemaBytes {
		return nil, fmt.Errorf("the schema is over %d MiB", maxSchemaBytes>>20)
	}
	document, err := decode(source, maxSchemaValues)
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	c := newCompiler()
	root := c.compile(document, "", c.addResource(ownAddress, document, ""))
	if c.link(); c.problems != nil {
		return nil, tidy(c.problems)
	}
	if err := checkExpansion(c.inOrder); err != nil {
		return nil, err
	}
	return &Schema{root, c.tracks}, nil
}

// Check validates a JSON text. The error names each key at fault, as lying
// under name, and never repeats a text value, which may be a secret.
func (s *Schema) Check(data json.RawMessage, name string) error {
	value, err := decode(data, len(data))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	// Most values pass, so the first look spends nothing on words.
	for _, quiet := range []bool{true, false} {
		c := newChecker(s, name, len(data), quiet)
		switch passed := c.check(s.root, value, nil); {
		case c.steps < 0:
			return fmt.Errorf("%s: %w", name, errTooMuchWork)
		case passed:
			return nil
		case !quiet:
			err = tidy(c.problems)
		}
	}
	return err
}

// Complete fills in the schema's defaults and then validates as [Schema.Check] does.
func (s *Schema) Complete(data json.RawMessage, name string) (json.RawMessage, error) {
	value, err := decode(data, len(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	budget := stepsFor(len(data))
	if fillDefaults(s.root, value, &budget); budget < 0 {
		return nil, fmt.Errorf("%s: the schema's defaults are too large, or call for each other without end", name)
	}
	if data, err = json.Marshal(value); err != nil {
		return nil, err
	}
	return data, s.Check(data, name)
}

// fillDefaults changes value in place. The budget ends defaults that call for more defaults.
func fillDefaults(r *rule, value any, budget *int) {
	if *budget--; r == nil || *budget < 0 {
		return
	}
	*budget -= len(r.properties)
	for _, also := range r.allOf {
		fillDefaults(also, value, budget)
	}
	switch value := value.(type) {
	case map[string]any:
		for name, property := range r.properties {
			if _, given := value[name]; !given && property.fallback != nil && *budget >= 0 {
				*budget -= len(property.fallback)
				value[name], _ = decode(property.fallback, len(property.fallback)) // It was decoded once before.
			}
		}
		for name, member := range value {
			if property, declared := r.properties[name]; declared {
				fillDefaults(property, member, budget)
			} else {
				fillDefaults(r.additionalProperties, member, budget)
			}
		}
	case []any:
		for i, item := range value {
			fillDefaults(r.item(i), item, budget)
		}
	}
}
