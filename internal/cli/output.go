package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/text"
)

// plainText keeps what models and plugins write from steering a terminal.
func plainText(file *os.File) io.Writer {
	if isTerminal(file) {
		return controlStripper{file}
	}
	return file
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

type controlStripper struct{ out io.Writer }

func (s controlStripper) Write(data []byte) (int, error) {
	_, err := s.out.Write(bytes.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, data))
	return len(data), err
}

func (a *app) printJSON(value any) error {
	a.printed = true
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (a *app) say(format string, args ...any) { fmt.Fprintf(a.out, format+"\n", args...) }

// table prints rows in columns.
func (a *app) table(rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // A strings.Builder does not fail.
	for line := range strings.Lines(aligned.String()) {
		a.say("%s", strings.TrimRight(line, " \n"))
	}
}

// fields prints a label beside each of its values, and leaves out labels that have none.
type fields [][]string

func (f *fields) add(label string, values ...string) {
	for _, value := range values {
		for line := range strings.Lines(value) {
			*f = append(*f, []string{label, strings.TrimRight(line, "\n")})
			label = ""
		}
	}
}

// brief makes a text fit in a table's cell.
func brief(s string) string { return text.Shorten(text.OneLine(s), 100) }

// jsonFlag reads a flag's JSON, or JSON5.
func jsonFlag(name, value string) (json.RawMessage, error) {
	parsed, err := config.ParseValue([]byte(value))
	if err != nil {
		return nil, fmt.Errorf(`--%s is not valid JSON (%w); write it as in --%[1]s '{"key": "value"}'`, name, err)
	}
	return json.Marshal(parsed)
}
