package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/chela-gateway/chela/plugin"
)

func (g *gateway) post(path, body string, header http.Header, result any) error {
	data, _, err := g.exchange(path, body, header)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, result)
}

// exchange posts JSON, and returns the body and the header of an answer that is no failure.
func (g *gateway) exchange(path, body string, header http.Header) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(g.lab.ctx, http.MethodPost, "http://"+g.address+path, strings.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	if header != nil {
		request.Header = header
	}
	request.Header.Set("Authorization", "Bearer "+g.lab.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := g.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, nil, fmt.Errorf("POST %s: %s: %.500s", path, response.Status, data)
	}
	return data, response.Header, nil
}

// invoke returns a tool's answer, which the tool pads to width bytes.
func (g *gateway) invoke(p testPlugin, value, width int) (string, error) {
	var invocation struct{ Result plugin.Result }
	err := g.post("/tools/invoke", fmt.Sprintf(`{"tool":%q,"args":{"value":%d,"width":%d}}`, p.tool(), value, width), nil, &invocation)
	return invocation.Result.Content.Text(), err
}

// call invokes a tool and checks its answer.
func (g *gateway) call(p testPlugin, value int) error {
	answer, err := g.invoke(p, value, 0)
	if err != nil {
		return err
	}
	return expect(answer, p.answer(value))
}

// say checks the reply to a message. With no session key, the message starts a conversation.
func (g *gateway) say(sessionKey, message, want string) error {
	var completion struct {
		Choices [1]struct{ Message struct{ Content string } }
	}
	body := fmt.Sprintf(`{"model":"chela","messages":[{"role":"user","content":%q}]}`, message)
	if err := g.post("/v1/chat/completions", body, http.Header{"X-Openclaw-Session-Key": {sessionKey}}, &completion); err != nil {
		return err
	}
	return expect(completion.Choices[0].Message.Content, want)
}

// turn is a message, a model call, the first plugin's tool, another model call and the reply.
func (g *gateway) turn(value int) error {
	return g.say("", first.order(value), replyTo(value))
}

// first is the plugin that an experiment uses when it needs only one.
var first testPlugin

// replyTo is how a turn that ordered the first plugin's tool must end.
func replyTo(value int) string { return "Result: " + first.answer(value) }
