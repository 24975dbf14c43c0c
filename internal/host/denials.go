package host

import (
	"strings"

	"github.com/chela-gateway/chela/internal/grant"
)

const toAllow = "; to allow it, run `"

// ReadDenial takes a denial apart, into what was refused and the grant that would allow it.
// The plugin chose some of its words, so the grant counts only if it gives the same ending again.
func ReadDenial(id, denial string) (refused string, cure grant.Grant) {
	start := toAllow + "chela plugins grant " + id + " "
	at := strings.LastIndex(denial, start)
	if at < 0 {
		return denial, ""
	}
	word := strings.TrimSuffix(denial[at+len(start):], "`")
	cure = grant.Grant(strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(word, "'"), "'"), `'\''`, "'"))
	if denial[at:] != toAllow+GrantCommand(id, cure)+"`" {
		return denial, ""
	}
	return denial[:at], cure
}
