package httpapi

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/plugin"
)

func (a *API) whenOpenAI(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if enabled := a.Settings.Load().HTTP.Endpoints.ChatCompletions.Enabled; enabled != nil && !*enabled {
			writeError(w, http.StatusNotFound, invalidRequest, "gateway.http.endpoints.chatCompletions.enabled is false")
			return
		}
		handler(w, r)
	}
}

type modelEntry struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

func (a *API) modelList() (models []modelEntry) {
	for _, family := range modelFamilies {
		models = append(models, modelEntry{family, "model", a.Started.Unix(), "chela"})
		for _, agent := range append([]string{"default"}, a.Sessions.Config().IDs()...) {
			models = append(models, modelEntry{family + "/" + agent, "model", a.Started.Unix(), "chela"})
		}
	}
	return slices.Compact(models)
}

func (a *API) models(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, object{"object": "list", "data": a.modelList()})
}

func (a *API) model(w http.ResponseWriter, r *http.Request) {
	for _, model := range a.modelList() {
		if model.ID == r.PathValue("model") {
			writeJSON(w, http.StatusOK, model)
			return
		}
	}
	writeError(w, http.StatusNotFound, invalidRequest, "there is no such model; GET /v1/models lists them")
}

// completion is both a whole answer and a chunk of one.
type completion struct {
	ID      string       `json:"id"`
	Object  string       `json:"object"`
	Created int64        `json:"created"`
	Model   string       `json:"model"`
	Choices []choice     `json:"choices"`
	Usage   *tokenCounts `json:"usage,omitempty"`
}

type choice struct {
	Index        int     `json:"index"`
	Message      *answer `json:"message,omitempty"`
	Delta        *answer `json:"delta,omitempty"`
	FinishReason *string `json:"finish_reason"`
}

type answer struct {
	Role      string     `json:"role,omitempty"`
	Content   *string    `json:"content,omitempty"`
	ToolCalls []chatCall `json:"tool_calls,omitempty"`
}

type tokenCounts struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

func usageOf(outcome session.Outcome) *tokenCounts {
	return &tokenCounts{outcome.Usage.Prompt(), outcome.Usage.Output, outcome.Usage.Total()}
}

func (a *API) completions(w http.ResponseWriter, r *http.Request) {
	var request completionRequest
	if !readJSON(w, r, maxOtherBody, &request) {
		return
	}
	turn, err := request.toTurn(a.Sessions, r.Header)
	if err != nil {
		writeError(w, http.StatusBadRequest, invalidRequest, err.Error())
		return
	}
	head := completion{ID: turn.Caller.RunID, Object: "chat.completion", Created: time.Now().Unix(), Model: request.Model}
	var chunks *stream
	if request.Stream {
		chunks = newStream(w, head)
		turn.Observe = chunks.observe
	}
	run, _, err := a.Sessions.Submit(turn)
	if err != nil {
		refuseTurn(w, err)
		return
	}
	defer context.AfterFunc(r.Context(), run.Abort)()
	if request.Stream {
		chunks.relay(run, request.StreamOptions.IncludeUsage)
		return
	}
	outcome := run.Outcome()
	if outcome.Status != session.StatusOK {
		failTurn(w, outcome)
		return
	}
	head.Usage = usageOf(outcome)
	head.Choices = []choice{{Message: &answer{"assistant", &outcome.Text, clientCalls(outcome)}, FinishReason: finishReason(outcome)}}
	writeJSON(w, http.StatusOK, head)
}

func refuseTurn(w http.ResponseWriter, err error) {
	if _, bad := errors.AsType[session.RequestError](err); bad {
		writeError(w, http.StatusBadRequest, invalidRequest, err.Error())
	} else if errors.Is(err, session.ErrBusy) {
		refuseAsBusy(w, err.Error())
	} else {
		writeError(w, http.StatusInternalServerError, "server_error", err.Error())
	}
}

func failTurn(w http.ResponseWriter, outcome session.Outcome) {
	// OpenAI's clients repeat a request after a 5xx, which would run its tools again.
	w.Header().Set("X-Should-Retry", "false")
	writeError(w, http.StatusBadGateway, "api_error", outcome.Error)
}

func clientCalls(outcome session.Outcome) (calls []chatCall) {
	for i, asked := range outcome.ClientCalls {
		call := chatCall{Index: i, ID: asked.ID, Type: "function"}
		call.Function.Name, call.Function.Arguments = asked.Name, asked.Args
		calls = append(calls, call)
	}
	return calls
}

func finishReason(outcome session.Outcome) *string {
	switch {
	case len(outcome.ClientCalls) > 0:
		return new("tool_calls")
	case outcome.Stop == plugin.StopLength:
		return new("length")
	}
	return new("stop")
}
