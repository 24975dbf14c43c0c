package bundle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/text"
)

// A scrubber takes secrets out of what is exported.
type scrubber struct {
	mask func(string) string
	// inputs are the names that it has put in their place.
	inputs []string
}

func (s *scrubber) scrubText(written string) string {
	return redact.KeyShape().ReplaceAllLiteralString(s.mask(written), redact.Mask)
}

// scrubFile leaves a file as it is, in its own encoding, unless it holds a secret.
func (s *scrubber) scrubFile(data []byte) (clean []byte, changed bool) {
	if decoded, err := text.Decode(data); err == nil {
		data = decoded
	}
	scrubbed := s.scrubText(string(data))
	return []byte(scrubbed), scrubbed != string(data)
}

// scrub puts inputs in place of the secrets of a hooks.json or an mcp.json, so that it still works once they are set.
func (s *scrubber) scrub(key string, value any) any {
	switch value := value.(type) {
	case config.Tree:
		clean := config.Tree{}
		for _, name := range sortedKeys(value) {
			clean[name] = s.scrub(name, value[name])
		}
		return clean
	case []any:
		clean := make([]any, len(value))
		for i, item := range value {
			clean[i] = s.scrub(key, item)
			if flag := fmt.Sprint(value[max(0, i-1)]); i > 0 && strings.HasPrefix(flag, "-") && redact.NamesCredential(flag) {
				clean[i] = s.scrub(flag, clean[i])
			}
		}
		return clean
	case string:
		return s.scrubValue(key, value)
	}
	return value
}

func (s *scrubber) scrubValue(key, value string) string {
	clean := redact.MaskInline(value)
	if clean == value && redact.NamesCredential(key) && value != "" && !placeholder().MatchString(value) {
		clean = redact.Mask
	}
	pieces := strings.Split(s.scrubText(clean), redact.Mask)
	for i := range pieces[1:] {
		name := asVariable(part.Slug(key))
		if slices.Contains(s.inputs, name) {
			name += fmt.Sprint("_", len(s.inputs)+1)
		}
		s.inputs, pieces[i] = append(s.inputs, name), pieces[i]+"${input:"+name+"}"
	}
	return strings.Join(pieces, "")
}
