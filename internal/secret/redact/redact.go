// Package redact takes known secrets out of text. It never guesses: what only looks like a key stays.
package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chela-gateway/chela/internal/text"

	"github.com/chela-gateway/chela/plugin"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// Shortest is the length below which a value would match too much ordinary text.
const Shortest = 6

var (
	secretName = text.Pattern(`(?i)((api|access|private|secret|vault)[_-]?key|token|secret|password|authorization)$`)
	// placeholder matches what people write where a local service wants no key, such as "ollama" or "not-needed".
	placeholder = text.Pattern(`^(.{0,7}|[a-z_-]{8,15})$`)
	// unfilled matches a reference to a variable that is not set.
	unfilled = text.Pattern(`^\$\{\w+\}$`)
)

// NamesSecret reports whether a variable or a config key is called as secrets are.
func NamesSecret(name string) bool { return secretName().MatchString(name) }

// A Set is the secrets seen so far. One that is replaced stays in it. The zero value is ready to use.
type Set struct {
	mu    sync.Mutex
	known map[string]bool
	// spellings has the keys of known, to be read without the lock.
	spellings atomic.Pointer[[]string]
}

// Add learns values that the owner declared secret.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = map[string]bool{}
	}
	before := len(s.known)
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= Shortest && !unfilled().MatchString(value) {
			for _, spelling := range spellingsOf(value) {
				s.known[spelling] = true
			}
		}
	}
	if len(s.known) > before {
		s.spellings.Store(new(slices.Collect(maps.Keys(s.known))))
	}
}

// AddLikely learns values that stand where secrets do, unless they are plainly placeholders.
func (s *Set) AddLikely(values ...string) {
	s.Add(slices.DeleteFunc(slices.Clone(values), placeholder().MatchString)...)
}

// asURIComponent turns Go's escaping of a query into that of JavaScript's encodeURIComponent.
var asURIComponent = strings.NewReplacer("+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*")

// spellingsOf lists the ways in which a value turns up by accident: in JSON, a log line, a URL or a header.
func spellingsOf(value string) []string {
	inJSON, _ := json.Marshal(value)
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	return []string{
		value, unquote(string(inJSON)), unquote(strconv.Quote(value)), url.QueryEscape(value), url.PathEscape(value),
		asURIComponent.Replace(url.QueryEscape(value)), base64.RawStdEncoding.EncodeToString([]byte(value)),
	}
}

func (s *Set) all() []string {
	if spellings := s.spellings.Load(); spellings != nil {
		return *spellings
	}
	return nil
}

// In reports whether data holds a secret.
func (s *Set) In(data []byte) bool {
	return slices.ContainsFunc(s.all(), func(secret string) bool { return bytes.Contains(data, []byte(secret)) })
}

// Text masks each secret in text.
func (s *Set) Text(text string) string {
	found := s.spansIn(text)
	if len(found) == 0 {
		return text
	}
	var masked strings.Builder
	done := 0
	for _, next := range found {
		if next.start >= done { // Secrets that overlap share a mask.
			masked.WriteString(text[done:next.start] + Mask)
		}
		done = max(done, next.end)
	}
	return masked.String() + text[done:]
}

type span struct{ start, end int }

// spansIn finds every secret in a text, in order.
func (s *Set) spansIn(text string) (found []span) {
	for _, secret := range s.all() {
		for from := 0; ; from++ {
			skipped := strings.Index(text[from:], secret)
			if skipped < 0 {
				break
			}
			from += skipped
			if last := len(found) - 1; last >= 0 && found[last].start <= from && from < found[last].end {
				found[last].end = max(found[last].end, from+len(secret))
			} else {
				found = append(found, span{from, from + len(secret)})
			}
		}
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return found
}

// JSON masks the secrets in a document's strings, and keeps it valid.
func (s *Set) JSON(data []byte) []byte {
	if !s.In(data) {
		return data
	}
	return jsonString().ReplaceAllFunc(data, func(literal []byte) []byte {
		var text string
		if !s.In(literal) || json.Unmarshal(literal, &text) != nil {
			return literal
		}
		masked, _ := json.Marshal(s.Text(text))
		return masked
	})
}

var jsonString = text.Pattern(`"(?:[^"\\]|\\.)*"`)

// Content masks the text parts. It returns content itself if they hold no secret.
func (s *Set) Content(content plugin.Content) plugin.Content {
	masked, copied := content, false
	for i, part := range content {
		if text := s.Text(part.Text); text != part.Text {
			if !copied {
				masked, copied = slices.Clone(content), true
			}
			masked[i].Text = text
		}
	}
	return masked
}

// Messages returns a copy of messages, masked.
func (s *Set) Messages(messages []plugin.Message) []plugin.Message {
	masked := slices.Clone(messages)
	for i := range masked {
		masked[i].Content, masked[i].Calls = s.Content(masked[i].Content), slices.Clone(masked[i].Calls)
		for j, call := range masked[i].Calls {
			masked[i].Calls[j].Args = s.Text(call.Args)
		}
	}
	return masked
}

// Error masks an error's text. The error beneath can still be found.
func (s *Set) Error(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{s.Text(err.Error()), err}
}

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }

// Writer masks each write by itself, which suits a log.
func (s *Set) Writer(out io.Writer) io.Writer { return writer{s, out} }

type writer struct {
	secrets *Set
	out     io.Writer
}

func (w writer) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.out, w.secrets.Text(string(line)))
	return len(line), err
}
