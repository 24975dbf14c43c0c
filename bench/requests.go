package main

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/chela-gateway/chela/internal/api/wire"
	"github.com/chela-gateway/chela/plugin"
)

func (g *gateway) post(path, body string, header http.Header, result any) error {
	data, _, err := g.send(http.MethodPost, path, body, header)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, result)
}

// send returns the body and the header of an answer that is no failure.
func (g *gateway) send(method, path, body string, header http.Header) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(g.lab.ctx, method, "http://"+g.address+path, strings.NewReader(body))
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
		return nil, nil, fmt.Errorf("%s %s: %s: %.500s", method, path, response.Status, data)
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
	body := fmt.Sprintf(`{"model":"openclaw","messages":[{"role":"user","content":%q}]}`, message)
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
func replyTo(value int) string { return first.reply(value) }

func (g *gateway) dial() (*wire.Client, error) {
	return wire.Dialer{URL: "ws://" + g.address, Token: g.lab.token}.Dial(g.lab.ctx)
}

// agentResult is the answer of the "agent" method, and of the command.
type agentResult struct {
	Result struct{ Payloads [1]struct{ Text string } }
}

func (r *agentResult) text() string { return r.Result.Payloads[0].Text }

// turnOver is [gateway.turn] through the WebSocket.
func (g *gateway) turnOver(socket *wire.Client, sessionKey string, p testPlugin, value int) error {
	var result agentResult
	payload, err := socket.Call(g.lab.ctx, "agent", map[string]string{"message": p.order(value), "sessionKey": sessionKey, "idempotencyKey": rand.Text()})
	return cmp.Or(err, json.Unmarshal(payload, &result), expect(result.text(), p.reply(value)))
}
