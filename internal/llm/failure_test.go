package llm

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chela-gateway/chela/internal/llm/llmtest"
	"github.com/chela-gateway/chela/internal/pause"
	"github.com/chela-gateway/chela/plugin"
)

func TestBadRequestIsNeitherRetriedNorPassedOn_M8(t *testing.T) {
	for _, model := range bothAPIs {
		r := newRig(t, inTurn(llmtest.Reply{Status: 400, Error: "bad schema", Header: http.Header{"Retry-After": {"1"}}}))
		_, err := r.try(hello, model, "spare/m")
		failsWith(t, err, plugin.FailureBadRequest, model, "400", "bad schema")
		equal(t, "requests", len(r.seen), 1)
		equal(t, "next turn's model", r.ask(hello, model, "spare/m").Message.Model, model)
	}
}

func TestErrorsAreSorted(t *testing.T) {
	const tooLong, transient, unavailable = plugin.FailureTooLong, plugin.FailureTransient, plugin.FailureUnavailable
	const geminiQuota = `[{"error":{"code":429,"message":"You exceeded your current quota","details":[{"quotaId":"Requests%"},{"retryDelay": "7s"}]}}]`
	for _, test := range []struct {
		status int
		body   string
		want   plugin.Failure
		says   string
	}{
		{400, `{"error":{"message":"prompt is too long: 213462 tokens > 200000 maximum"}}`, tooLong, "contextWindow"},
		{400, `{"error":{"message":"Too many.","code":"context_length_exceeded"}}`, tooLong, "Too many."},
		{400, `{"error":{"message":"Your input exceeds the context window of this model"}}`, tooLong, "400"},
		{400, `{"object":"error","message":"This model's maximum context length is 4096 tokens."}`, tooLong, ": This model's"},
		{400, `[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`, tooLong, ": The input"},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`, tooLong, "error prompt"},
		{500, `{"error":{"message":"the request exceeds the available context size"}}`, tooLong, "500"},
		{413, ``, tooLong, "Too Large"},
		{400, `{"error":{"message":"bad role"},"input":"my prompt is too long"}`, plugin.FailureBadRequest, "bad role"},
		{400, `{"error":{"message":"Your credit balance is too low"}}`, plugin.FailureBadRequest, "add credit"},
		{401, `{"error":{"message":"Incorrect API key: ` + testKey + `"}}`, unavailable, "models.providers.chat.apiKey"},
		{402, `{}`, unavailable, "add credit"},
		{404, `{"error":"model 'm' not found"}`, unavailable, ": model 'm' not found"},
		{429, `{"error":{"message":"No.","type":"insufficient_quota"}}`, unavailable, "add credit"},
		{429, strings.Replace(geminiQuota, "%", "PerDay", 1), unavailable, "quota"},
		{429, strings.Replace(geminiQuota, "%", "PerMinute", 1), transient, "in 7s"},
		{502, "<html>\n<h1>Bad Gateway</h1>", transient, "<html> <h1>"},
		{529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, transient, "529: Overloaded"},
		{200, events(`{"error":{"code":402,"message":"Pay"}}`), unavailable, "Pay"},
		{200, events(`{"choices":[{"finish_reason":"error"}]}`), transient, "error in the reply"},
		{200, "event: error\n" + events(`{"error":{"type":"invalid_request_error","message":"No"}}`), plugin.FailureBadRequest, "No"},
		{200, `{"error":{"message":"prompt is too long"}}`, tooLong, "too long"},
		{200, events(delta(`"role":"assistant"`)), transient, "cut off"},
		{200, events(`{"choices":`), unavailable, "cannot read"},
		{200, "<html>Sign in", unavailable, "baseUrl"},
		{200, `{"status":"ok"}`, unavailable, "cannot read"},
	} {
		r := newRig(t, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Status: test.status, Raw: test.body} })
		_, err := r.try(hello, "chat/m")
		failsWith(t, err, test.want, "chat/m", test.says)
		equal(t, "retried "+test.body, len(r.seen) > 1, test.want == transient)
	}
}

func TestRetriesBackOffAndThenFallBack(t *testing.T) {
	busy := llmtest.Reply{Status: 503}
	r := newRig(t, inTurn(busy, llmtest.Reply{Error: "overloaded"}, busy))
	equal(t, "model", r.ask(hello, "messages/m", "messages/m", "spare/small").Message.Model, "spare/small")
	equal(t, "waits", len(r.waits), 2)
	for i, least := range []time.Duration{500 * time.Millisecond, time.Second} {
		if r.waits[i] < least || r.waits[i] > least*5/4 {
			t.Errorf("wait %d is %v, want %v and up to a quarter more", i, r.waits[i], least)
		}
	}
	mentionsAll(t, r.last().Body, `"model":"small"`, `"max_tokens":100`)
}

func TestRetryAfterIsHonouredUpToACap(t *testing.T) {
	limited := func(seconds string) llmtest.Reply {
		return llmtest.Reply{Status: 429, Header: http.Header{"Retry-After": {seconds}}}
	}
	r := newRig(t, inTurn(limited("20"), limited("31")))
	equal(t, "model", r.ask(hello, "chat/m", "spare/m").Message.Model, "spare/m")
	if len(r.waits) != 1 || r.waits[0] < 20*time.Second {
		t.Errorf("waits are %v, want one of at least 20s", r.waits)
	}

	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"1.5": 1500 * time.Millisecond, "-1": 0, "NaN": 0, "soon": 0, "1e99": 365 * 24 * time.Hour,
		now.Add(time.Minute).Format(http.TimeFormat): time.Minute, now.Add(-time.Hour).Format(http.TimeFormat): 0,
	} {
		equal(t, text, retryAfter(http.Header{"Retry-After": {text}}, now), want)
	}
	equal(t, "milliseconds", retryAfter(http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"20"}}, now), 20*time.Millisecond)
}

func TestSpokenTextEndsAllRetrying(t *testing.T) {
	for _, model := range bothAPIs {
		r := newRig(t, inTurn(llmtest.Reply{Text: "Half an ans", Error: "overloaded"}))
		_, err := r.try(hello, model, "spare/m")
		failsWith(t, err, plugin.FailureTransient, "overloaded")
		equal(t, "text", strings.Join(r.said, ""), "Half an ans")
		equal(t, "requests", len(r.seen), 1)
	}
}

func TestCutConnectionIsRetried(t *testing.T) {
	var requests atomic.Int32
	r := rawRig(t, func(w http.ResponseWriter, request *http.Request) {
		if requests.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		llmtest.Handler(llmtest.Obey).ServeHTTP(w, request)
	})
	equal(t, "text", r.ask(hello, "chat/m").Message.Content.Text(), "Echo: hi")
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	for _, model := range bothAPIs {
		_, err := newRig(t, inTurn(llmtest.Reply{Status: 307, Header: http.Header{"Location": {elsewhere}}})).try(hello, model)
		failsWith(t, err, plugin.FailureUnavailable, "307", "baseUrl")
	}
}

// hangAfter sends a body and keeps the response open.
func hangAfter(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		if body != "" {
			_, _ = io.WriteString(w, body)
			_ = http.NewResponseController(w).Flush()
		}
		<-request.Context().Done()
	}
}

func TestLimits(t *testing.T) {
	word := events(delta(`"content":"word"`))
	for _, test := range []struct {
		body, says string
		tighten    func(*limits)
	}{
		{"", "went silent", func(l *limits) { l.firstByte = time.Millisecond }},
		{word, "went silent", func(l *limits) { l.idle = time.Millisecond }},
		{strings.Repeat(word, 100), "too large", func(l *limits) { l.replyBytes = 1000 }},
		{`{"pad":"` + strings.Repeat("x", 2000), "too large", func(l *limits) { l.replyBytes = 1000 }},
		{"data: " + strings.Repeat("x", 9000), "too large", func(l *limits) { l.eventBytes = 5000 }},
	} {
		r := rawRig(t, hangAfter(test.body))
		test.tighten(&endpointOf(r.router, "chat").limits)
		_, err := r.try(hello, "chat/m")
		failsWith(t, err, plugin.FailureUnavailable, test.says)
	}
}

func TestStreamLeftOpenAfterItsEndStillAnswers(t *testing.T) {
	r := rawRig(t, hangAfter(events(delta(`"content":"word"`), "[DONE]")))
	endpointOf(r.router, "chat").limits.linger = time.Millisecond
	equal(t, "text", r.ask(hello, "chat/m").Message.Content.Text(), "word")
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := rawRig(t, hangAfter(events(delta(`"content":"word"`)))).chain("chat/m", "spare/m").Stream(ctx, hello, func(string) { cancel() })
	equal(t, "while streaming", err, context.Canceled)

	ctx, cancel = context.WithCancel(t.Context())
	r := newRig(t, inTurn(llmtest.Reply{Status: 503}))
	r.router.retry.sleep = func(ctx context.Context, _ time.Duration) error {
		cancel()
		return pause.For(ctx, time.Hour)
	}
	_, err = r.chain("chat/m", "spare/m").Stream(ctx, hello, nil)
	equal(t, "while waiting", err, context.Canceled)
	equal(t, "requests", len(r.seen), 1)
}

func TestConnectionsAreReused(t *testing.T) {
	const clients = 64
	var mu sync.Mutex
	var arrived sync.WaitGroup
	connections := map[string]bool{}
	chain := rawRig(t, func(w http.ResponseWriter, request *http.Request) {
		mu.Lock()
		connections[request.RemoteAddr] = true
		mu.Unlock()
		arrived.Done()
		arrived.Wait()
		llmtest.Handler(llmtest.Obey).ServeHTTP(w, request)
		_ = http.NewResponseController(w).Flush()
	}).chain("chat/m")
	endpointOf(chain.router, "chat").limits.linger = time.Minute
	for range 3 {
		var round sync.WaitGroup
		arrived.Add(clients)
		for range clients {
			round.Go(func() {
				_, err := chain.Stream(t.Context(), hello, nil)
				equal(t, "error", err, nil)
			})
		}
		round.Wait()
	}
	// The transport may give up on the odd connection when the machine is busy.
	if len(connections) >= 2*clients {
		t.Errorf("three rounds of %d requests took %d connections", clients, len(connections))
	}
}
