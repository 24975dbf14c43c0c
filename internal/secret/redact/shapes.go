package redact

import "github.com/chela-gateway/chela/internal/text"

// These find the secrets that no [Set] has been taught.
var (
	// KeyFile matches the names of files that hold keys.
	KeyFile = text.Pattern(`(?i)^(\.env(\..*)?|\.npmrc|\.netrc|\.pypirc|credentials(\.json)?|id_(rsa|ecdsa|ed25519)|.*\.(env|pem|key|p12|pfx))$`)
	// KeyShape matches keys that say what they are.
	KeyShape = text.Pattern(`\b(sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{20,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35})|` +
		`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----`)
	// inlineSecret matches what leads up to a secret inside a command or an address, and then the secret.
	inlineSecret = text.Pattern(`(?i)(\b(?:Bearer|Basic) |(?:key|token|secret|password)=["']?|--[\w-]*(?:key|token|secret|password) ["']?)([^\s"'&@$]{4,})`)

	// addressPassword matches a user, and then the password with its @, without which it would be a host and a port.
	addressPassword = text.Pattern(`(://[^/:@\s${]*:)(?:\d*[^\s"'@$/?\d][^\s"'@]*|\d+)@`)
	credentialName  = text.Pattern(`(?i)(^|[_-])(key|pass|pwd|pat|auth|cookie|credentials?)$`)
)

// NamesCredential is a wider [NamesSecret], for where a miss costs more than a false alarm.
func NamesCredential(name string) bool {
	return NamesSecret(name) || credentialName().MatchString(name)
}

// HasCredential reports whether a text has something in it that is shaped like a secret.
func HasCredential(value string) bool {
	return KeyShape().MatchString(value) || MaskInline(value) != value
}

// MaskInline masks the secrets that a command or an address marks as such.
func MaskInline(value string) string {
	return inlineSecret().ReplaceAllString(addressPassword().ReplaceAllString(value, "${1}"+Mask+"@"), "${1}"+Mask)
}
