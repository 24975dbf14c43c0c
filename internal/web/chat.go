package web

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

const (
	messagesShown = 100
	// sameMoment is how far apart a reply may be stored and announced.
	sameMoment = 5 * time.Second
)

type chat struct {
	api.Transcript
	agents        []agent
	conversations []store.Conversation
	model, draft  string
	// results has each tool call's, by its id.
	results map[string]plugin.Message
}

func chatPage(v *visit) templ.Component {
	c := chat{agents: v.agents(), model: call[api.ModelList](v, "models.list", nil).Default, results: map[string]plugin.Message{}}
	c.Transcript = call[api.Transcript](v, "conversations.get", object{
		"agentId": v.text("agent"), "sessionKey": v.text("key"), "sessionId": v.text("session"), "limit": messagesShown + v.number("earlier"),
	})
	c.conversations = call[api.ConversationList](v, "conversations.list", object{"agentId": c.AgentID, "limit": pageSize + v.number("older")}).Conversations
	for _, message := range c.Messages {
		c.results[message.CallID] = message
	}
	if last := len(c.Messages) - 1; c.Running && (last < 0 || c.Messages[last].Role != plugin.RoleAssistant) {
		c.draft = v.server.Table.Redactor.Text(v.tab.draftOf(c.SessionKey))
	}
	hasEarlier := c.Length > len(c.Messages)
	if !c.Ended {
		c.Messages = withAsides(c.Messages, v.server.Table.Redactor.Messages(v.tab.asidesOf(c.SessionKey)), c.CreatedAt)
	}
	// A turn that a channel started sends no events.
	f := v.frame("Chat", "chat", pick(c.Running, 2*time.Second, 0))
	f.watch = "chat"
	return chatView(v, f, c, hasEarlier)
}

// withAsides adds what was said and not stored, each in its place.
func withAsides(stored, asides []plugin.Message, began int64) []plugin.Message {
	asides = slices.DeleteFunc(asides, func(aside plugin.Message) bool {
		return aside.Timestamp < began || slices.ContainsFunc(stored, func(message plugin.Message) bool {
			said := strings.TrimSpace(message.Content.Text())
			return message.Role == aside.Role && max(aside.Timestamp-message.Timestamp, message.Timestamp-aside.Timestamp) < sameMoment.Milliseconds() &&
				said != "" && strings.HasSuffix(strings.TrimSpace(aside.Content.Text()), said)
		})
	})
	var all []plugin.Message
	for _, message := range stored {
		for len(asides) > 0 && asides[0].Timestamp < message.Timestamp {
			all, asides = append(all, asides[0]), asides[1:]
		}
		all = append(all, message)
	}
	return append(all, asides...)
}

func conversationLink(c store.Conversation) string {
	return link("", "key", c.SessionKey, "session", pick(c.Ended, c.ID, ""))
}

// sendMessage returns once the message is stored. The turn goes on without this request, and without the tab.
func sendMessage(v *visit) outcome {
	key, message := v.text("key"), v.text("message")
	var attachments []object
	for _, file := range v.MultipartForm.File["images"] {
		data := v.read(file)
		attachments = append(attachments, object{"mimeType": http.DetectContentType(data), "content": base64.StdEncoding.EncodeToString(data)})
	}
	if v.err != nil || message == "" && attachments == nil {
		return outcome{}
	}
	if strings.HasPrefix(message, "/") {
		v.tab.noteCommand(key, message)
	}
	params := object{"sessionKey": key, "message": message, "attachments": attachments, "idempotencyKey": rand.Text()}
	taken := make(chan error, 2)
	go func() {
		_, err := v.run(context.WithoutCancel(v.Context()), "chat.send", params, func(any) { taken <- nil })
		taken <- err
	}()
	v.err = <-taken
	return outcome{}
}

func commandOptions(v *visit) templ.Component {
	return commandList(call[api.CommandList](v, "chat.commands", api.Target{SessionKey: v.text("key")}))
}

func addModel(v *visit) outcome {
	kind := v.text("provider")
	params := api.AddModelParams{Provider: kind, Model: v.text(kind + ".model"), APIKey: v.text(kind + ".key"), BaseURL: v.text(kind + ".url"), Check: true}
	hasDefault := kind == "anthropic" || kind == "openai"
	if params.APIKey == "" && (hasDefault || kind == "openrouter") {
		return outcome{Error: "Paste the API key.", Field: kind + ".key"}
	} else if params.Model == "" && !hasDefault {
		return outcome{Error: "Name the model.", Field: kind + ".model"}
	}
	list := call[api.ModelList](v, "models.add", params)
	if list.Default == "" {
		v.fail("it is saved, but the config file names a model that cannot be used; the System page says why")
	}
	return outcome{Toast: "The model is " + list.Default + "."}
}
