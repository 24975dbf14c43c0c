package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/titanous/json5"
)

var errNotUTF8 = errors.New("it is not UTF-8; save it as UTF-8")

// ParseValue reads any JSON5 value. Numbers become [json.Number], so that long ids keep their digits.
func ParseValue(data []byte) (value any, err error) {
	defer func() {
		// The library panics on some malformed input, where its two passes disagree.
		if recover() != nil {
			err = errors.New("it is not valid JSON5")
		}
	}()
	code, err := withoutComments(data)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(code)) == 0 {
		return nil, ErrEmpty
	}
	// A decoder stops after one value; this sees what follows it too.
	err = json5.Unmarshal(code, new(json5.RawMessage))
	if syntax, ok := errors.AsType[*json5.SyntaxError](err); ok {
		return nil, describeFault(data, syntax)
	}
	decoder := json5.NewDecoder(bytes.NewReader(code))
	decoder.UseNumber()
	if err := errors.Join(err, decoder.Decode(&value)); err != nil {
		return nil, err
	}
	value = mapLeaves(value, nil, func(leaf any, path []string) any {
		if special, ok := leaf.(float64); ok { // Infinity or NaN.
			leaf = json5.Number(fmt.Sprint(special))
		}
		number, ok := leaf.(json5.Number)
		if !ok {
			return leaf
		}
		plain, ok := plainNumber(string(number))
		if !ok {
			err = fmt.Errorf("%s: %s is not a finite number", strings.Join(path, "."), number)
		}
		return plain
	})
	return value, err
}

// plainNumber rewrites JSON5's extra forms, such as 0x1F, +1 and .5.
func plainNumber(written string) (json.Number, bool) {
	if whole, err := strconv.ParseInt(written, 0, 64); err == nil {
		written = strconv.FormatInt(whole, 10)
	} else if fraction, err := strconv.ParseFloat(written, 64); err == nil && !json.Valid([]byte(written)) {
		written = strconv.FormatFloat(fraction, 'g', -1, 64)
	}
	return json.Number(written), json.Valid([]byte(written))
}

// withoutComments turns comments and unusual spaces into plain spaces, since
// the library misreads some of both. It also refuses deep nesting, and other encodings.
func withoutComments(data []byte) ([]byte, error) {
	code := bytes.Repeat([]byte(" "), len(data))
	for at, depth := 0, 0; at < len(data); {
		size, meaningful := nextToken(data[at:])
		token := data[at : at+size]
		if meaningful {
			copy(code[at:], token)
		}
		switch token[0] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		switch {
		case depth > maxDepth:
			return nil, faultAt(data, at, errTooDeep)
		case meaningful && bytes.HasPrefix(token, []byte("/*")):
			return nil, faultAt(data, at, errors.New("this comment is never closed"))
		case meaningful && !utf8.Valid(token):
			return nil, faultAt(data, at, errNotUTF8)
		}
		at += size
	}
	return code, nil
}

// nextToken measures a string, a comment or else one character.
func nextToken(rest []byte) (size int, meaningful bool) {
	first, size := utf8.DecodeRune(rest)
	switch {
	case first == '"' || first == '\'':
		for ; size < len(rest) && rest[size] != rest[0]; size++ {
			if rest[size] == '\\' {
				size++
			}
		}
		return min(size+1, len(rest)), true
	case bytes.HasPrefix(rest, []byte("//")):
		if end := bytes.IndexAny(rest, "\r\n"); end >= 0 {
			return end, false
		}
		return len(rest), false
	case bytes.HasPrefix(rest, []byte("/*")):
		comment, _, closed := bytes.Cut(rest[2:], []byte("*/"))
		if !closed {
			return len(rest), true
		}
		return len(comment) + len("/**/"), false
	}
	return size, !unicode.IsSpace(first) && first != '\uFEFF'
}

// checkRepeats refuses valid JSON5 that gives a key twice in one object, as the first would be dropped unseen.
func checkRepeats(data []byte) error {
	code, err := withoutComments(data)
	var open []map[string]bool
	for at, start := 0, 0; at < len(code); {
		size, _ := nextToken(code[at:])
		switch code[at] {
		case '{':
			open, start = append(open, map[string]bool{}), at+1
		case '}':
			open = open[:len(open)-1]
		case ',':
			start = at + 1
		case ':':
			key, seen := strings.Trim(string(code[start:at]), ` "'`), open[len(open)-1]
			if seen[key] {
				return faultAt(data, at-1, fmt.Errorf("the key %q is given twice in one object; merge the two", key))
			}
			seen[key] = true
		}
		at += size
	}
	return err
}
