package skill

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/text"
)

const maxHeaderBytes = 64 << 10

var (
	fence    = text.Pattern(`(?s)^(\s*---[ \t]*\n)(.*?\n)??---[ \t]*(?:\n|$)`)
	unclosed = text.Pattern(`^(\s*)---[ \t]*\n\s*[\w-]+:\s`)
	keyLine  = text.Pattern(`^([A-Za-z_][\w.-]*)[ \t]*:(?:[ \t]+|$)`)
	// structure matches the start of a value that is meant as an object, which text cannot stand in for.
	structure = text.Pattern(`^(?:\s*\{\s*["']?[\w-]+["']?\s*:|[ \t]*\n\s*(?:- )?[\w-]+:\s)`)
	yamlPlace = text.Pattern(`^header\.yaml:(?:\d+:\d+:)? `)
)

// Split parts a document into its header, which may be absent, and its body. Many headers are
// not valid YAML though their meaning is plain, so those are read one key at a time.
func Split(name, document string) (header config.Tree, body string, err error) {
	if document, err = text.Document(document); err != nil {
		return nil, "", fmt.Errorf("%s:1: %w", name, err)
	}
	match := fence().FindStringSubmatch(document)
	if match == nil {
		if start := unclosed().FindStringSubmatch(document); start != nil {
			return nil, "", fmt.Errorf("%s:%d: the header is never closed; end it with a line that is just ---", name, 1+strings.Count(start[1], "\n"))
		}
		return nil, document, nil
	}
	source, firstLine, body := config.PlainSpaces(match[2]), 1+strings.Count(match[1], "\n"), document[len(match[0]):]
	if len(source) > maxHeaderBytes {
		return nil, "", fmt.Errorf("%s:%d: the header is over %d KiB; move the text below it", name, firstLine, maxHeaderBytes>>10)
	}
	if header, err = parseYAML(source); err == nil {
		return header, body, nil
	}
	header = config.Tree{}
	for _, e := range entries(source) {
		if err := e.addTo(header); err != nil {
			return nil, "", fmt.Errorf("%s:%d: %w", name, firstLine+e.line, err)
		}
	}
	return header, body, nil
}

func parseYAML(source string) (config.Tree, error) {
	return config.Parse("header.yaml", []byte(source))
}

// An entry is a key of the header, with the lines up to the next.
type entry struct {
	line  int
	key   string
	lines []string
}

func entries(source string) (found []entry) {
	for i, line := range strings.Split(source, "\n") {
		switch match := keyLine().FindStringSubmatch(line); {
		case match != nil:
			found = append(found, entry{i, match[1], []string{line[len(match[0]):]}})
		case strings.HasPrefix(line, "#"):
		case len(found) > 0:
			found[len(found)-1].lines = append(found[len(found)-1].lines, line)
		case strings.TrimSpace(line) != "":
			found = append(found, entry{line: i})
		}
	}
	return found
}

// addTo reads the value as YAML, else as JSON5, else as the text that it looks like.
func (e entry) addTo(header config.Tree) error {
	if e.key == "" {
		return fmt.Errorf("the header must start with a line such as %q", "name: value")
	}
	written := strings.Join(e.lines, "\n") + "\n"
	tree, err := parseYAML("value: " + written)
	if value, found := tree["value"]; found && len(tree) == 1 {
		header[e.key] = value
	} else if value, failure := config.ParseValue([]byte(written)); failure == nil {
		header[e.key] = value
	} else if err != nil && structure().MatchString(written) && !strings.EqualFold(e.key, "description") {
		return fmt.Errorf("%s is not valid YAML: %s", e.key, yamlPlace().ReplaceAllString(err.Error(), ""))
	} else {
		header[e.key] = plainText(written)
	}
	return nil
}

func plainText(written string) string {
	first, rest, _ := strings.Cut(written, "\n")
	if strings.Trim(first, "|>+- \t") == "" {
		written = rest
	}
	written = text.OneLine(written)
	if last := len(written) - 1; last > 0 && written[0] == written[last] && strings.ContainsAny(written[:1], `"'`) {
		return written[1:last]
	}
	return written
}

// Decode is [Split] that fills the struct that into points to. Keys that it lacks are passed over.
func Decode(name, document string, into any) (body string, err error) {
	header, body, err := Split(name, document)
	if err != nil {
		return "", err
	}
	if _, err := config.Decode(header, into); err != nil {
		key, _, _ := strings.Cut(strings.Fields(err.Error())[0], ".")
		return "", fmt.Errorf("%s:%d: %w", name, lineOf(document, key), err)
	}
	return body, nil
}

func lineOf(document, key string) int {
	before, _, found := strings.Cut(strings.ToLower(document), "\n"+strings.ToLower(key))
	if !found {
		return 1
	}
	return strings.Count(before, "\n") + 2
}

// Text is a header's field that is meant as text, whatever YAML made of it: "[file]" is a list there, and "1.0" a number.
type Text string

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) != nil {
		*t = Text(strings.NewReplacer(`"`, "", ",", ", ", ":null", "").Replace(string(data)))
	}
	return nil
}

// A Flag is a header's yes or no, which may be absent.
type Flag string

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Flag) UnmarshalJSON(data []byte) error {
	switch word := strings.ToLower(strings.Trim(string(data), `" `)); word {
	case "true", "yes", "on", "1":
		*f = "true"
	case "false", "no", "off", "0":
		*f = "false"
	case "null", "":
	default:
		return fmt.Errorf("%s is neither true nor false", word)
	}
	return nil
}

// Or returns the flag, or absent if it was not given.
func (f Flag) Or(absent bool) bool { return cmp.Or(string(f), fmt.Sprint(absent)) == "true" }

// List is a header's field of tools or globs. It may be written as a list, as an object of
// switches, or as one text such as "Read, Bash(git add:*) *.{ts,js}". It is nil only if absent.
type List []string

// UnmarshalJSON implements [json.Unmarshaler].
func (l *List) UnmarshalJSON(data []byte) error {
	var switches map[string]bool
	var written string
	switch {
	case json.Unmarshal(data, (*[]string)(l)) == nil:
	case json.Unmarshal(data, &switches) == nil:
		maps.DeleteFunc(switches, func(_ string, on bool) bool { return !on })
		*l = append(List{}, slices.Sorted(maps.Keys(switches))...)
	default:
		if err := json.Unmarshal(data, &written); err != nil {
			return err
		}
		*l = splitList(written)
	}
	return nil
}

func splitList(written string) List {
	if rest, ok := strings.CutPrefix(strings.TrimSpace(written), "["); ok {
		written = strings.TrimSuffix(rest, "]")
	}
	list, depth, start := List{}, 0, 0
	for i, r := range written + "," {
		switch {
		case r == '(' || r == '{':
			depth++
		case r == ')' || r == '}':
			depth--
		case i == len(written) || depth <= 0 && (r == ',' || r <= unicode.MaxASCII && unicode.IsSpace(r)):
			if item := strings.Trim(written[start:i], `"'`); item != "" && item != "-" {
				list = append(list, item)
			}
			start = i + 1
		}
	}
	return list
}
