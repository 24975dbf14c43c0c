package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/agent"
	"github.com/chela-gateway/chela/internal/session"
)

const (
	// keepAlive stops proxies from closing a stream while a tool runs.
	keepAlive    = 15 * time.Second
	writeTimeout = 30 * time.Second
)

// A stream sends a reply as server-sent events. It opens only when there is
// something to say, so that an early failure still gets its status code.
type stream struct {
	w    http.ResponseWriter
	head completion
	open bool
	sent int

	// The turn adds to text and never waits for the client.
	more chan struct{}
	mu   sync.Mutex
	text strings.Builder
}

func newStream(w http.ResponseWriter, head completion) *stream {
	head.Object = "chat.completion.chunk"
	return &stream{w: w, head: head, more: make(chan struct{}, 1)}
}

func (s *stream) observe(event agent.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.WriteString(event.Text)
	select {
	case s.more <- struct{}{}:
	default:
	}
}

func (s *stream) relay(run *session.Run, includeUsage bool) {
	idle := time.NewTicker(keepAlive)
	defer idle.Stop()
	for {
		select {
		case <-s.more:
			s.mu.Lock()
			text := s.text.String()
			s.mu.Unlock()
			s.sendText(text)
		case <-idle.C:
			s.write(": working\n\n")
		case <-run.Done():
			s.finish(run.Outcome(), includeUsage)
			return
		}
		if s.open {
			_ = http.NewResponseController(s.w).Flush() // A client that has gone aborts the run.
		}
	}
}

func (s *stream) finish(outcome session.Outcome, includeUsage bool) {
	if outcome.Status != session.StatusOK && !s.open {
		failTurn(s.w, outcome)
		return
	}
	s.sendText(outcome.Text)
	if outcome.Status != session.StatusOK {
		s.send(errorBody("api_error", outcome.Error))
	} else {
		if calls := clientCalls(outcome); calls != nil {
			s.send(s.chunk(choice{Delta: &answer{ToolCalls: calls}}))
		}
		s.send(s.chunk(choice{Delta: &answer{}, FinishReason: finishReason(outcome)}))
		if includeUsage {
			last := s.head
			last.Choices, last.Usage = []choice{}, usageOf(outcome)
			s.send(last)
		}
	}
	s.write("data: [DONE]\n\n")
}

// sendText sends the part of the reply so far that has not gone yet.
func (s *stream) sendText(text string) {
	if len(text) > s.sent {
		s.send(s.chunk(choice{Delta: &answer{Content: new(text[s.sent:])}}))
		s.sent = len(text)
	}
}

func (s *stream) chunk(c choice) completion {
	chunk := s.head
	chunk.Choices = []choice{c}
	return chunk
}

func (s *stream) send(event any) {
	data, _ := json.Marshal(event) // These types always encode.
	s.write(fmt.Sprintf("data: %s\n\n", data))
}

func (s *stream) write(text string) {
	if !s.open {
		s.open = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("Cache-Control", "no-cache")
		s.send(s.chunk(choice{Delta: &answer{Role: "assistant"}}))
	}
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(writeTimeout))
	_, _ = s.w.Write([]byte(text))
}
