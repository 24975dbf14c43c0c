package importer

import (
	"maps"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSecretsAreKnownByKeyOrShape(t *testing.T) {
	for setting, want := range map[string]bool{
		"botToken=x": true, "GITHUB_PAT=x": true, "url=postgres://me:hunter2@db/app": true, "url=https://example.com/mcp?api_key=abcd": true,
		"hook=https://example.com/services/T1/B2/a1b2c3d4e5f6g7h8i9j0k1l2": true, "other=Bearer abcd": true,
		"url=http://127.0.0.1:8080/v1": false, "model=anthropic/claude-sonnet-4-5-20250929": false, "dir=/srv/a1b2c3d4e5f6g7h8i9j0k1l2": false,
		"id=123456789012345678901": false, "apiKey=": false, "package=@modelcontextprotocol/server-filesystem": false,
	} {
		if key, value, _ := strings.Cut(setting, "="); looksSecret(key, value) != want {
			t.Errorf("%s: secret should be %v", setting, want)
		}
	}
}

func TestEnvFile(t *testing.T) {
	got := parseEnv("# A=no\r\nexport B = two words # why\r\nC='a # b'\nD=\"x\\ny\"\nE=\nF='\n")
	if want := map[string]string{"B": "two words", "C": "a # b", "D": "x\ny", "E": "", "F": "'"}; !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.String().Draw(t, "value")
		if got := parseEnv("A=" + strconv.Quote(value) + "\nB=1"); got["A"] != value || got["B"] != "1" {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzEnvFile(f *testing.F) {
	f.Add("A='b'\nexport C=\"d\\\"\"")
	f.Fuzz(func(t *testing.T, content string) {
		for name := range parseEnv(content) {
			if !strings.Contains(content, name) {
				t.Errorf("%q is not in the file", name)
			}
		}
	})
}

func TestMicroClawsWeekdaysAreRenumbered(t *testing.T) {
	for theirs, ours := range map[string]string{"0 0 9 * * 2-6": "0 0 9 * * 1-5", "0 0 9 1 1 1,7,2-6/2": "0 0 9 1 1 0,6,1-5/2", "0 */5 * * * MON-FRI": "0 */5 * * * MON-FRI"} {
		if got := fromSundayAsOne(theirs); got != ours {
			t.Errorf("%s became %s", theirs, got)
		}
	}
}
