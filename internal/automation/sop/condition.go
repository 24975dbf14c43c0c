package sop

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
)

var condition = text.Pattern(`(?s)^(not\s+)?([\w.-]+)(?:\s*(==|!=|<=?|>=?|\scontains\s)\s*("[^"]*"|'[^']*'|[\w.+-]+))?$`)

func (n names) checkCondition(written string) error {
	_, err := Holds(written, func(path []string) (any, error) { return "0", n.check(path) })
	return err
}

// Holds judges a step's condition. A value that is missing counts as null.
func Holds(written string, lookup Lookup) (bool, error) {
	parts := condition().FindStringSubmatch(strings.TrimSpace(written))
	if parts == nil {
		return false, fmt.Errorf(`the condition %.100q must be a reference with no braces, alone or followed by ==, !=, <, <=, >, >= or contains and a value, as in steps.check.output contains "ready"`, written)
	}
	value, _, err := lookup.resolve(parts[2])
	if err != nil && !errors.Is(err, ErrMissing) {
		return false, err
	}
	operand := parts[4]
	if strings.HasPrefix(operand, `"`) || strings.HasPrefix(operand, "'") {
		operand = operand[1 : len(operand)-1]
	} else if strings.HasPrefix(operand, "steps.") || strings.HasPrefix(operand, "input.") {
		other, _, err := lookup.resolve(operand)
		if err != nil && !errors.Is(err, ErrMissing) {
			return false, err
		}
		operand = strings.TrimSpace(asText(other))
	}
	holds, err := compare(strings.TrimSpace(asText(value)), strings.TrimSpace(parts[3]), operand)
	return holds != (parts[1] != ""), err
}

func compare(left, operator, right string) (bool, error) {
	switch operator {
	case "":
		return !slices.Contains([]string{"", "false", "null", "0", "[]", "{}"}, left), nil
	case "==", "!=":
		return (left == right) == (operator == "=="), nil
	case "contains":
		return strings.Contains(left, right), nil
	}
	var numbers [2]float64
	for i, side := range []string{left, right} {
		var err error
		if numbers[i], err = strconv.ParseFloat(side, 64); err != nil {
			return false, fmt.Errorf("%s compares numbers, and %.40q is not one", operator, side)
		}
	}
	a, b := numbers[0], numbers[1]
	return map[string]bool{"<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b}[operator], nil
}
