package main

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

func newSlack(t testing.TB) *chatService {
	c := &chatService{t: t, name: "slack", tokens: map[string]string{"botToken": "xoxb-slack-secret", "appToken": "xapp-slack-secret"}, files: map[string]string{},
		ann: "U101", bob: "U102", cat: "U103", room: "C500", thread: "1700.7"}
	c.encode = func(id int, m said) any {
		if command, ok := strings.CutPrefix(m.text, "/"); ok && !m.mention {
			return fields{"type": "slash_commands", "envelope_id": strconv.Itoa(id), "payload": fields{
				"command": "/chela", "text": command, "user_id": m.from, "channel_id": "D" + m.from, "trigger_id": strconv.Itoa(id), "is_enterprise_install": "false"}}
		}
		text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(m.text)
		event := fields{"type": "message", "user": m.from, "channel": m.chat, "text": text, "ts": fmt.Sprint("1800.", id), "thread_ts": m.thread}
		if m.chat == m.from {
			event["channel"] = "D" + m.from
		}
		if m.mention {
			event["text"] = "<@U42> " + text
		}
		if m.fileName != "" {
			event["subtype"], event["files"] = "file_share", []fields{{"name": m.fileName, "url_private": c.url + "/files/" + m.fileName}}
		}
		return fields{"type": "events_api", "envelope_id": strconv.Itoa(id), "payload": fields{"type": "event_callback", "team_id": "77", "event": event}}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/files/{name}", c.serveFile)
	mux.HandleFunc("/socket", c.slackSocket)
	mux.HandleFunc("/upload", func(_ http.ResponseWriter, r *http.Request) {
		name, content := uploadIn(r, "file")
		c.locked(func() { c.files["upload name"], c.files["upload"] = name, content })
	})
	mux.HandleFunc("/api/{method}", func(w http.ResponseWriter, r *http.Request) {
		key := map[bool]string{true: "appToken", false: "botToken"}[r.PathValue("method") == "apps.connections.open"]
		if !c.knows(r.FormValue("token"), key) && !c.knows(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), key) {
			answerWith(w, http.StatusOK, fields{"ok": false, "error": "invalid_auth"})
			return
		}
		w.Header().Set("Retry-After", "1")
		if status, result := c.slackMethod(r); status == http.StatusBadRequest {
			answerWith(w, http.StatusOK, fields{"ok": false, "error": "channel_not_found"})
		} else {
			result["ok"] = status == http.StatusOK
			answerWith(w, status, result)
		}
	})
	c.url = serveLocally(t, mux)
	return c
}

func (c *chatService) slackMethod(r *http.Request) (int, fields) {
	m := said{chat: strings.TrimPrefix(r.FormValue("channel")+r.FormValue("channel_id"), "D"), thread: r.FormValue("thread_ts"), text: r.FormValue("text")}
	switch r.PathValue("method") {
	case "auth.test":
		return http.StatusOK, fields{"user": "chela_bot", "user_id": "U42"}
	case "apps.connections.open":
		return http.StatusOK, fields{"url": "ws" + c.url[4:] + "/socket"}
	case "conversations.open":
		return http.StatusOK, fields{"channel": fields{"id": "D" + r.FormValue("users")}}
	case "assistant.threads.setStatus":
		c.noteTyping(m.chat)
		return http.StatusOK, fields{}
	case "files.getUploadURLExternal":
		return http.StatusOK, fields{"upload_url": c.url + "/upload", "file_id": "F1"}
	case "files.completeUploadExternal":
		c.locked(func() { m.fileName, m.file = c.files["upload name"], c.files["upload"] })
	}
	m.mention = strings.Contains(m.text, "<!") || r.FormValue("link_names") != "" || r.FormValue("parse") == "full"
	return c.accept(m, 4000), fields{"files": []fields{{"id": "F1"}}}
}

// slackSocket sends again what was not acknowledged.
func (c *chatService) slackSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // The library gives Slack's own origin.
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	writeFrame(r.Context(), conn, fields{"type": "hello"})
	ctx, cancel := c.connect(r)
	go func() {
		defer cancel()
		ack := map[string]string{}
		for readFrame(ctx, conn, &ack) == nil {
			c.locked(func() { c.acknowledged, _ = strconv.Atoi(ack["envelope_id"]) })
		}
	}()
	var count int
	c.locked(func() { count = c.acknowledged })
	c.stream(ctx, conn, count)
}
