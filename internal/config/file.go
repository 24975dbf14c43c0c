package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/chela-gateway/chela/internal/text"
)

const (
	maxFileBytes = 2 << 20
	// maxDepth is checked before parsing, as the parsers take time and stack for each level.
	maxDepth = 100
)

var errTooDeep = fmt.Errorf("it nests over %d levels deep", maxDepth)

// ErrEmpty is returned for a file with nothing in it.
var ErrEmpty = errors.New("the file is empty")

// ReadFile reads an object from a file: YAML if the name says so, else JSON5.
func ReadFile(path string) (Tree, error) { return readFile(path, ParseValue) }

// readOwnersFile is stricter than [ReadFile], whose files are other people's and must read as their own tools read them.
func readOwnersFile(path string) (Tree, error) {
	return readFile(path, func(data []byte) (any, error) {
		value, err := ParseValue(data)
		if err != nil {
			return nil, err
		}
		return value, checkRepeats(data)
	})
}

func readFile(path string, parseJSON5 func([]byte) (any, error)) (Tree, error) {
	data, err := readSmallFile(path)
	if err != nil {
		return nil, err
	}
	return parseNamed(path, data, parseJSON5)
}

func readSmallFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s: not a regular file of at most %d MiB", path, maxFileBytes>>20)
	}
	return text.ReadFile(path)
}

// Parse is [ReadFile] for text in memory.
func Parse(name string, data []byte) (Tree, error) { return parseNamed(name, data, ParseValue) }

func parseNamed(name string, data []byte, parseJSON5 func([]byte) (any, error)) (Tree, error) {
	if isYAML(name) {
		return parseWith(name, data, parseYAML)
	}
	return parseWith(name, data, parseJSON5)
}

func parseWith(name string, data []byte, parse func([]byte) (any, error)) (Tree, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, fmt.Errorf("%s: %w", name, ErrEmpty)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s: %w", name, text.ErrBareUTF16)
	}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")) {
		return nil, fmt.Errorf("%s: it is inside a Markdown fence; remove the two lines of ```", name)
	}
	value, err := parse(data)
	if fault, ok := errors.AsType[syntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d:%d: %w", name, fault.line, fault.column, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	tree, ok := value.(Tree)
	if !ok && value != nil {
		return nil, fmt.Errorf("%s: it must hold one object, {…}", name)
	}
	return tree, nil
}

// Misnamed finds the file that was likely meant for a path where there is none: its name is in
// another letter case, or has the ending that an editor adds. It gives "" if there is no such file.
func Misnamed(path string) string {
	if _, err := os.Lstat(path); err == nil {
		return ""
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if strings.EqualFold(strings.TrimSuffix(strings.ToLower(entry.Name()), ".txt"), filepath.Base(path)) {
			return entry.Name()
		}
	}
	return ""
}

func isYAML(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".yaml" || extension == ".yml"
}

// A syntaxError is a fault at a known place.
type syntaxError struct {
	line, column int
	error
}

func faultAt(data []byte, offset int, err error) error {
	before := data[:min(max(offset, 0), len(data))]
	return syntaxError{bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1, err}
}
