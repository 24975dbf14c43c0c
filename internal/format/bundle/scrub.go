package bundle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/redact"
	"github.com/chela-gateway/chela/internal/text"
)

var (
	keyFile = text.Pattern(`(?i)^(\.env(\..*)?|\.npmrc|\.netrc|\.pypirc|credentials(\.json)?|id_(rsa|ecdsa|ed25519)|.*\.(env|pem|key|p12|pfx))$`)
	// keyShape matches keys that say what they are, whether or not the vault has them.
	keyShape = text.Pattern(`\b(sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{20,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35})|` +
		`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----`)
	// inlineSecret matches what leads up to a secret inside a command or an address, and then the secret.
	inlineSecret = text.Pattern(`(?i)(\b(?:Bearer|Basic) |://[^/:@\s]+:|(?:key|token|secret|password)=["']?|--[\w-]*(?:key|token|secret|password) ["']?)([^\s"'&@$]{4,})`)
	credential   = text.Pattern(`(?i)(^|[_-])(key|pass|pwd|pat|auth|cookie|credentials?)$`)
)

// A scrubber takes secrets out of what is exported.
type scrubber struct {
	mask func(string) string
	// inputs are the names that it has put in their place.
	inputs []string
}

func (s *scrubber) scrubText(written string) string {
	return keyShape().ReplaceAllLiteralString(s.mask(written), redact.Mask)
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
			if flag := fmt.Sprint(value[max(0, i-1)]); i > 0 && strings.HasPrefix(flag, "-") && namesSecret(flag) {
				clean[i] = s.scrub(flag, clean[i])
			}
		}
		return clean
	case string:
		return s.scrubValue(key, value)
	}
	return value
}

func namesSecret(key string) bool { return redact.NamesSecret(key) || credential().MatchString(key) }

func (s *scrubber) scrubValue(key, value string) string {
	clean := inlineSecret().ReplaceAllString(value, "${1}"+redact.Mask)
	if clean == value && namesSecret(key) && value != "" && !placeholder().MatchString(value) {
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
