package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"time"
)

// chatMessages stays within the burst that Telegram allows, past which the time would be that of its rate limit.
const chatMessages = 25

// chatReply plays Telegram, and times a message from the poll's answer to the request that carries its reply.
func chatReply(l *lab) ([]float64, error) {
	updates, replies := make(chan string, 1), make(chan string, 1)
	telegram := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result := `{"id": 42, "username": "bench_bot"}`
		switch path.Base(r.URL.Path) {
		case "getUpdates":
			select {
			case result = <-updates:
			case <-r.Context().Done():
			}
		case "sendMessage":
			replies <- r.FormValue("text")
		}
		fmt.Fprintf(w, `{"ok": true, "result": %s}`, result)
	}))
	defer telegram.Close()
	defer l.stopGateway()
	state, err := l.newState(1)
	if err == nil {
		err = l.cli(state, new(any), "channels", "add", "telegram", "botToken=42:bench-token", "apiRoot="+telegram.URL, "allowFrom=[7]")
	}
	if err == nil {
		_, err = l.startLoaded(state, 1)
	}
	if err != nil {
		return nil, err
	}
	id := 0
	return medianOfEach(chatMessages, func(i int) error {
		id++
		update := fmt.Sprintf(`[{"update_id": %d, "message": {"message_id": %[1]d, "from": {"id": 7}, "chat": {"id": 7, "type": "private"}, "text": %q}}]`, id, first.order(i))
		updates <- update
		select {
		case reply := <-replies:
			return expect(reply, replyTo(i))
		case <-time.After(time.Minute):
			return fmt.Errorf("message %d got no reply", id)
		}
	})
}
