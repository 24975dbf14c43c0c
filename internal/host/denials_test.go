package host

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/grant"
)

func TestADenialGivesItsOwnGrantOrNone(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", " ", "'", "`", `\`, "host", "read:/", toAllow + "chela plugins grant p "})
	rapid.Check(t, func(t *rapid.T) {
		path := "/" + strings.Join(rapid.SliceOf(pieces).Draw(t, "path"), "")
		want := grant.Read.For(path)
		_, got := ReadDenial("p", "plugin p may not read "+path+toAllow+GrantCommand("p", want)+"`")
		if got != want && (got != "" || !strings.Contains(path, toAllow)) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
