package main

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

func newDiscord(t testing.TB) *chatService {
	// A direct chat's channel has the person's id after a 9.
	const direct = "9"
	c := &chatService{t: t, name: "discord", tokens: map[string]string{"token": "discord-secret-token"}, files: map[string]string{},
		ann: "101", bob: "102", cat: "103", room: "500", thread: "507"}
	c.encode = func(id int, m said) any {
		message := fields{"id": strconv.Itoa(id), "channel_id": direct + m.from, "content": m.text, "author": fields{"id": m.from, "username": "Ann"}}
		if m.chat != m.from {
			message["guild_id"], message["channel_id"] = "77", max(m.chat, m.thread)
		}
		if m.mention {
			message["content"], message["mentions"] = "<@42> "+m.text, []fields{{"id": "42"}}
		}
		if m.fileName != "" {
			message["attachments"] = []fields{{"filename": m.fileName, "url": c.url + "/attachments/" + m.fileName}}
		}
		return fields{"op": 0, "s": id + 1, "t": "MESSAGE_CREATE", "d": message}
	}
	mux := http.NewServeMux()
	api := func(route string, handle func(*http.Request) (int, any)) {
		mux.HandleFunc("/api/v9"+route, func(w http.ResponseWriter, r *http.Request) {
			status, result := http.StatusUnauthorized, any(fields{"message": "401: Unauthorized", "code": 0})
			if c.knows(strings.TrimPrefix(r.Header.Get("Authorization"), "Bot "), "token") {
				status, result = handle(r)
			}
			answerWith(w, status, result)
		})
	}
	api("/users/@me", func(*http.Request) (int, any) { return http.StatusOK, fields{"id": "42", "username": "chela_bot"} })
	api("/gateway", func(*http.Request) (int, any) { return http.StatusOK, fields{"url": "ws" + c.url[4:] + "/socket"} })
	api("/users/@me/channels", func(r *http.Request) (int, any) {
		var body map[string]string
		_ = json.NewDecoder(r.Body).Decode(&body)
		return http.StatusOK, fields{"id": direct + body["recipient_id"]}
	})
	api("/channels/{id}", func(r *http.Request) (int, any) {
		return http.StatusOK, fields{"id": r.PathValue("id"), "parent_id": c.room, "type": map[bool]int{true: 11}[r.PathValue("id") == c.thread]}
	})
	api("/channels/{id}/typing", func(r *http.Request) (int, any) {
		c.noteTyping(strings.TrimPrefix(r.PathValue("id"), direct))
		return http.StatusNoContent, nil
	})
	api("/channels/{id}/messages", func(r *http.Request) (int, any) {
		var m said
		var isDirect bool
		if m.chat, isDirect = strings.CutPrefix(r.PathValue("id"), direct); m.chat == c.thread {
			m.chat, m.thread = c.room, c.thread
		} else if !isDirect && m.chat != c.room {
			return http.StatusNotFound, fields{"message": "Unknown Channel", "code": 10003}
		}
		body := []byte(r.FormValue("payload_json"))
		if m.fileName, m.file = uploadIn(r, "files[0]"); len(body) == 0 {
			body, _ = io.ReadAll(r.Body)
		}
		sent := parse(t, string(body))
		m.text, _ = sent.at("content").value.(string)
		m.mention = strings.Contains(m.text, "@everyone") && !sent.is(`{allowed_mentions: {parse: []}}`)
		return c.accept(m, 2000), fields{"id": "1", "retry_after": 1.0}
	})
	mux.HandleFunc("/attachments/{name}", c.serveFile)
	mux.HandleFunc("/socket/", c.discordSocket)
	c.url = serveLocally(t, mux)
	return c
}

// discordSocket replays what was missed only to a session that resumes.
func (c *chatService) discordSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	writeFrame(r.Context(), conn, fields{"op": 10, "d": fields{"heartbeat_interval": 45000}})
	var hello struct {
		Op int
		D  struct{ Seq int }
	}
	if readFrame(r.Context(), conn, &hello) != nil {
		return
	}
	count := hello.D.Seq - 1
	if hello.Op == 2 {
		c.locked(func() { count = len(c.events) })
		writeFrame(r.Context(), conn, fields{"op": 0, "s": count + 1, "t": "READY", "d": fields{"session_id": "s", "user": fields{"id": "42"}}})
	} else {
		writeFrame(r.Context(), conn, fields{"op": 0, "s": count + 1, "t": "RESUMED", "d": fields{}})
	}
	ctx, cancel := c.connect(r)
	go func() {
		defer cancel()
		for readFrame(ctx, conn, new(any)) == nil {
			writeFrame(ctx, conn, fields{"op": 11})
		}
	}()
	c.stream(ctx, conn, count)
}
