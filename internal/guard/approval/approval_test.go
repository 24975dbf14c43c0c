package approval

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/plugin"
)

// ask puts one call to a desk, has respond act while it waits, and returns the request as decided.
func ask(ctx context.Context, args, reason string, limit time.Duration, respond func(*Desk, Request)) (decided Request, err error) {
	desk := &Desk{}
	desk.Announce = func(request Request) {
		if decided = request; request.Decision == "" {
			respond(desk, request)
		}
	}
	err = desk.Ask(ctx, plugin.ToolCall{Name: "exec", Args: json.RawMessage(args)}, reason, limit)
	return decided, err
}

func deny(desk *Desk, request Request) { _, _ = desk.Answer(request.ID, false) }

// The owner is told that the answer was taken, so it must stand even if time runs out in the same moment.
func TestFirstAnswerDecidesAndSilenceDenies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		answers := rapid.SliceOfN(rapid.Bool(), 0, 3).Draw(t, "answers")
		decided, err := ask(context.Background(), `{}`, "", 0, func(desk *Desk, request Request) {
			for i, approve := range answers {
				if _, err := desk.Answer(" "+strings.ToUpper(request.ID), approve); (err == nil) != (i == 0) {
					t.Fatalf("answer %d gave %v", i, err)
				}
			}
		})
		want := "expired"
		if len(answers) > 0 {
			want = map[bool]string{true: "approved", false: "denied"}[answers[0]]
		}
		if decided.Decision != want || (err == nil) != (want == "approved") {
			t.Fatalf("it was %s, with the error %v; want %s", decided.Decision, err, want)
		}
	})
}

func TestDeskHoldsOnlySoManyCalls(t *testing.T) {
	ctx, withdraw := context.WithCancel(t.Context())
	announced, ended := make(chan Request, 2*maxWaiting), make(chan error)
	desk := &Desk{Announce: func(request Request) { announced <- request }}
	call := plugin.ToolCall{Args: json.RawMessage(`{}`)}
	for range maxWaiting {
		go func() { ended <- desk.Ask(ctx, call, "", time.Hour) }()
		<-announced
	}
	if err := desk.Ask(ctx, call, "", 0); err == nil || !strings.Contains(err.Error(), "other calls are waiting") {
		t.Errorf("one more gave %v", err)
	}
	withdraw()
	for range maxWaiting {
		if <-ended == nil {
			t.Error("a withdrawn call was approved")
		}
	}
	if left := desk.Waiting(); len(left) > 0 {
		t.Errorf("%d still wait", len(left))
	}
}

func TestArgumentsAreShownAsTheyAreRead(t *testing.T) {
	for args, want := range map[string]string{
		`{"command": "ls", "command": "rm"}`:          `{"command":"rm"}`,
		`{"a": "\u0072m <é>", "n": 9007199254740993}`: `{"a":"rm <é>","n":9007199254740993}`,
	} {
		if shown, _ := ask(t.Context(), args, "", time.Hour, deny); string(shown.Args) != want {
			t.Errorf("%s is shown as %s", args, shown.Args)
		}
	}
}

func FuzzQuestionHidesNothing(f *testing.F) {
	for _, seed := range []string{"ls\nrm", "\x1b[2K", "\u009b2K\x7f", "txt.\u202eexe", "zero\u200bwidth\U000e0041", "é 🦀"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		args, _ := json.Marshal(map[string]string{"command": text})
		request, _ := ask(t.Context(), string(args), text, time.Hour, deny)
		var sent, shown any
		if json.Unmarshal(args, &sent) != nil || json.Unmarshal(request.Args, &shown) != nil || !reflect.DeepEqual(sent, shown) {
			t.Fatalf("%s is shown as %s", args, request.Args)
		}
		if strings.ContainsFunc(request.String(), func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Fatalf("the question has a character that does not show: %q", request)
		}
	})
}
