package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/coder/websocket"
)

// A said is a message on a chat service, either way. In a direct chat, chat is the person's id.
type said struct {
	from, chat, thread, text string
	mention                  bool
	fileName, file           string
}

// A chatService stands in for Telegram, Discord or Slack. It keeps the limits, and gives the errors, that each documents.
type chatService struct {
	t             testing.TB
	name, url     string
	tokens        map[string]string
	ann, bob, cat string
	room, thread  string
	// encode makes the service's event for the message that has a number.
	encode func(id int, m said) any

	mu sync.Mutex
	// events all went to the bot, which has acknowledged so many of them.
	events       []any
	acknowledged int
	files        map[string]string
	posts        []said
	taken        int
	typed        []string
	connections  int
	hangUp       context.CancelFunc
	revoked      bool
	down         bool
	// limitAt is the post that is refused once with a 429, after which none may come before limitedUntil.
	limitAt      int
	limitedUntil time.Time
}

func onEachService(t *testing.T, test func(*testing.T, *site, *chatService)) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *chatService{"telegram": newTelegram, "discord": newDiscord, "slack": newSlack} {
		t.Run(name, func(t *testing.T) { test(t, newSite(t), start(t)) })
	}
}

// section is the config's "channels", with Ann as the owner, Bob admitted, and these JSON5 members.
func (c *chatService) section(members string) string {
	tokens := strings.Trim(doc{c.t, c.tokens}.String(), "{}")
	return fmt.Sprintf(`channels: {%s: {%s, apiRoot: %q, ownerIds: [%q], allowFrom: [%q], %s}}`, c.name, tokens, c.url, c.ann, c.bob, members)
}

func (c *chatService) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *chatService) until(what string, done func() bool) {
	c.t.Helper()
	eventually(c.t, what, func() (ok bool) { c.locked(func() { ok = done() }); return ok })
}

func (c *chatService) say(m said) {
	if m.chat == "" {
		m.chat = m.from
	}
	c.locked(func() {
		c.files[m.fileName] = m.file
		c.events = append(c.events, c.encode(len(c.events)+1, m))
	})
}

// next waits for the bot's next message.
func (c *chatService) next() (post said) {
	c.t.Helper()
	c.until("a message from the bot", func() bool { return len(c.posts) > c.taken })
	c.locked(func() { post, c.taken = c.posts[c.taken], c.taken+1 })
	return post
}

// ask says something in a direct chat, and returns the answer.
func (c *chatService) ask(from, text string) string {
	c.t.Helper()
	c.say(said{from: from, text: text})
	answer := c.next()
	equal(c.t, "the chat that got "+answer.text, answer.chat, from)
	return answer.text
}

// accept stores a post, or gives the status with which it is refused.
func (c *chatService) accept(m said, limit int) (status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.down:
		return http.StatusBadGateway
	case time.Now().Before(c.limitedUntil):
		c.t.Errorf("%s: a message came before the pause was over", c.name)
		return http.StatusTooManyRequests
	case c.limitAt == len(c.posts)+1:
		c.limitAt, c.limitedUntil = 0, time.Now().Add(time.Second)
		return http.StatusTooManyRequests
	case len(utf16.Encode([]rune(m.text))) > limit, strings.TrimSpace(m.text+m.file) == "", !slices.Contains([]string{c.ann, c.bob, c.cat, c.room}, m.chat):
		return http.StatusBadRequest
	}
	c.posts = append(c.posts, m)
	return http.StatusOK
}

func (c *chatService) knows(token, key string) (ok bool) {
	c.locked(func() { ok = !c.revoked && token == c.tokens[key] })
	return ok
}

// connect counts a connection, which lasts until the test drops it.
func (c *chatService) connect(r *http.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(r.Context())
	c.locked(func() { c.connections, c.hangUp = c.connections+1, cancel })
	return ctx, cancel
}

// eventsAfter waits for some.
func (c *chatService) eventsAfter(ctx context.Context, count int) (events []any) {
	for {
		if c.locked(func() { events = c.events[min(count, len(c.events)):] }); len(events) > 0 || ctx.Err() != nil {
			return events
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// stream writes the events after a count to a socket, until that is dropped.
func (c *chatService) stream(ctx context.Context, conn *websocket.Conn, count int) {
	for ctx.Err() == nil {
		for _, event := range c.eventsAfter(ctx, count) {
			count++
			writeFrame(ctx, conn, event)
		}
	}
}

func (c *chatService) serveFile(w http.ResponseWriter, r *http.Request) {
	c.locked(func() { _, _ = io.WriteString(w, c.files[r.PathValue("name")]) })
}

func (c *chatService) noteTyping(chat string) { c.locked(func() { c.typed = append(c.typed, chat) }) }

type fields = map[string]any

func writeFrame(ctx context.Context, conn *websocket.Conn, value any) {
	data, _ := json.Marshal(value)
	_ = conn.Write(ctx, websocket.MessageText, data) // A lost socket shows in its reader.
}

func readFrame(ctx context.Context, conn *websocket.Conn, into any) error {
	_, data, err := conn.Read(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func answerWith(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

func uploadIn(r *http.Request, field string) (name, content string) {
	file, header, err := r.FormFile(field)
	if err != nil {
		return "", ""
	}
	defer file.Close()
	data, _ := io.ReadAll(file)
	return header.Filename, string(data)
}

// serveChats starts a gateway, and waits until its first account is in a state.
func (s *site) serveChats(state string) *gateway {
	s.t.Helper()
	g := s.serve()
	g.awaitAccount(state)
	return g
}

func (g *gateway) awaitAccount(state string) (account doc) {
	g.t.Helper()
	ws := g.connect()
	eventually(g.t, "the account to be "+state, func() bool {
		account = ws.result("channels.status", `{}`).at("accounts.0")
		return account.text("state") == state
	})
	return account
}
