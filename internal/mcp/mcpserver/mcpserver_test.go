package mcpserver

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/skill"
)

func TestNamedArgumentsReachTheSkillUnchanged(t *testing.T) {
	value := rapid.StringOf(rapid.RuneFrom([]rune("ab $1\"'\\\n\té")))
	rapid.Check(t, func(t *rapid.T) {
		one, two := value.Draw(t, "one"), value.Draw(t, "two")
		prompt := Prompt{Arguments: []string{"one", "two"}}
		typed, err := prompt.asTyped(map[string]string{"one": one, "two": two})
		hasBothQuotes := func(value string) bool { return strings.Contains(value, `"`) && strings.Contains(value, "'") }
		if refused := err != nil; refused != (hasBothQuotes(one) || hasBothQuotes(two)) {
			t.Fatalf("got the error %v", err)
		} else if refused {
			return
		}
		if got, want := (skill.Call{Args: typed, Names: prompt.Arguments}).Expand("<$one|$two>"), "<"+one+"|"+two+">"; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// dialFickle leads to a gateway that answers one request, and hangs up at the next.
func dialFickle(context.Context) (Stream, error) {
	ours, theirs := net.Pipe()
	go func() {
		defer theirs.Close()
		lines, answered := bufio.NewScanner(theirs), false
		for lines.Buffer(nil, maxRequestBytes); lines.Scan(); {
			message, _ := jsonrpc.DecodeMessage(lines.Bytes())
			if request := message.(*jsonrpc.Request); request.IsCall() && answered {
				return
			} else if request.IsCall() {
				answer, _ := jsonrpc.EncodeMessage(&jsonrpc.Response{ID: request.ID, Result: json.RawMessage("{}")})
				fmt.Fprintf(theirs, "%s\n", answer)
				answered = true
			}
		}
	}()
	return Stream{ReadWriter: ours, Close: func() { ours.Close() }, Outdated: func() bool { return false }}, nil
}

func FuzzTheBridgeEndsAndWritesOnlyMessages(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"initialize"}` + "\n" + `{"jsonrpc":"2.0","id":"b","method":"ping"}` + "\n[\n")
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\r\n" + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":[1]}}`)
	f.Fuzz(func(t *testing.T, input string) {
		var out strings.Builder
		if err := Bridge(t.Context(), strings.NewReader(input), &out, dialFickle); err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(out.String()) {
			var message struct{ JSONRPC string }
			if json.Unmarshal([]byte(line), &message) != nil || message.JSONRPC != "2.0" {
				t.Fatalf("it wrote %q", line)
			}
		}
	})
}
