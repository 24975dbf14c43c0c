package main

import (
	"encoding/json"
	"encoding/xml"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

func newTelegram(t testing.TB) *chatService {
	c := &chatService{t: t, name: "telegram", tokens: map[string]string{"botToken": "42:telegram-secret-token"}, files: map[string]string{},
		ann: "101", bob: "102", cat: "103", room: "-1001", thread: "7"}
	c.encode = func(id int, m said) any {
		message := fields{"message_id": id, "date": 1, "text": m.text, "from": fields{"id": json.Number(m.from), "first_name": "Ann"},
			"chat": fields{"id": json.Number(m.chat), "type": map[bool]string{true: "private", false: "supergroup"}[m.chat == m.from]}}
		if m.mention {
			message["text"], message["entities"] = "@chela_bot "+m.text, []fields{{"type": "mention", "offset": 0, "length": 10}}
		}
		if m.thread != "" {
			message["message_thread_id"], message["is_topic_message"] = json.Number(m.thread), true
		}
		if m.fileName != "" {
			message["caption"], message["text"], message["document"] = m.text, "", fields{"file_id": m.fileName, "file_name": m.fileName}
		}
		return fields{"update_id": id, "message": message}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/file/bot"+c.tokens["botToken"]+"/{name}", c.serveFile)
	mux.HandleFunc("/{bot}/{method}", func(w http.ResponseWriter, r *http.Request) {
		status, result := http.StatusUnauthorized, any(nil)
		if c.knows(strings.TrimPrefix(r.PathValue("bot"), "bot"), "botToken") {
			status, result = c.telegramMethod(r)
		}
		answerWith(w, status, fields{"ok": status == http.StatusOK, "result": result, "error_code": status, "description": http.StatusText(status), "parameters": fields{"retry_after": 1}})
	})
	c.url = serveLocally(t, mux)
	return c
}

func (c *chatService) telegramMethod(r *http.Request) (status int, result any) {
	m := said{chat: r.FormValue("chat_id"), thread: r.FormValue("message_thread_id"), text: r.FormValue("text")}
	switch method := r.PathValue("method"); method {
	case "getMe":
		return http.StatusOK, fields{"id": 42, "is_bot": true, "username": "chela_bot"}
	case "getFile":
		return http.StatusOK, fields{"file_path": r.FormValue("file_id")}
	case "sendChatAction":
		c.noteTyping(m.chat)
		return http.StatusOK, true
	case "getUpdates":
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		var events []any
		c.locked(func() {
			c.acknowledged = max(c.acknowledged, offset-1)
			offset, events = c.acknowledged, c.events[c.acknowledged:]
		})
		if r.FormValue("timeout") != "0" {
			ctx, cancel := c.connect(r)
			defer cancel()
			if events = c.eventsAfter(ctx, offset); ctx.Err() != nil {
				panic(http.ErrAbortHandler)
			}
		}
		return http.StatusOK, events
	default:
		if xml.Unmarshal([]byte("<p>"+m.text+"</p>"), new(struct{})) != nil {
			return http.StatusBadRequest, nil
		}
		m.fileName, m.file = uploadIn(r, strings.ToLower(strings.TrimPrefix(method, "send")))
		return c.accept(m, 4096), fields{"message_id": 1, "date": 1}
	}
}
