package config

import (
	"errors"
	"fmt"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/chela-gateway/chela/internal/text"
)

// ReadTemplate reads YAML whose values are put into texts. It refuses what would be misread for want of quotes:
// 01234 as 668, 1.10 as 1.1, and {{ name }} as a mapping.
func ReadTemplate(path string) (Tree, error) {
	data, err := readSmallFile(path)
	if err != nil {
		return nil, err
	}
	return parseWith(path, data, func(data []byte) (any, error) {
		value, err := parseYAML(data)
		if _, malformed := errors.AsType[syntaxError](err); err == nil || malformed {
			if unquoted := checkQuotes(lexer.Tokenize(string(data))); unquoted != nil {
				return nil, unquoted
			}
		}
		return value, err
	})
}

var paddedNumber = text.Pattern(`^[-+]?(0\d+|\d+\.\d*0)$`)

func checkQuotes(tokens token.Tokens) error {
	for _, t := range tokens {
		switch t.Type {
		case token.OctetIntegerType, token.IntegerType, token.FloatType:
			if paddedNumber().MatchString(t.Value) {
				return faultAtToken(t, fmt.Errorf("%s would not be kept as it is written; put it in quotes, or write the number without the extra 0", t.Value))
			}
		case token.MappingStartType:
			if t.NextType() == token.MappingStartType {
				return faultAtToken(t, errors.New("a value that starts with {{ must be in quotes"))
			}
		}
	}
	return nil
}
