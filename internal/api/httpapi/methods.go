package httpapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/chela-gateway/chela/internal/api"
)

var statusOfCode = map[string]int{api.CodeInvalid: http.StatusBadRequest, api.CodeForbidden: http.StatusForbidden}

// method serves the method table. POST /api/a/b calls a.b with the body as its params.
// GET calls only what changes nothing, with the query as its params, and /api/a stands for a.list.
func (a *API) method(w http.ResponseWriter, r *http.Request) {
	name := strings.ReplaceAll(r.PathValue("method"), "/", ".")
	if _, isList := a.Table.Methods[name+".list"]; isList {
		name += ".list"
	}
	call := func(w http.ResponseWriter, r *http.Request) { a.callMethod(w, r, name) }
	if name == "tools.invoke" {
		call = a.invocations.limit(call)
	}
	call(w, r)
}

func (a *API) callMethod(w http.ResponseWriter, r *http.Request, name string) {
	// An HTTP client hears no events.
	client := &api.Client{Scopes: []string{api.ScopeAdmin}, Channel: channel, Send: func(string, any) {}, Context: r.Context()}
	params := json.RawMessage("{}")
	if r.Method != http.MethodPost {
		query := map[string]string{}
		for key, values := range r.URL.Query() {
			query[key] = values[0]
		}
		params, _ = json.Marshal(query)
		if !strings.HasSuffix(name, ".list") || a.Table.Methods[name].Run == nil {
			client.Scopes = []string{api.ScopeRead}
		}
	} else if r.ContentLength != 0 && !readJSON(w, r, maxOtherBody, &params) {
		return
	}
	var early any
	result, failure := a.Table.Call(r.Context(), api.Call{Method: name, Params: params, Client: client, Accepted: func(answer any) { early = answer }})
	if _, answered := result.(api.Answered); answered {
		result = early
	}
	switch {
	case failure == nil:
		writeJSON(w, http.StatusOK, result)
	case failure.Code == api.CodeForbidden && r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		writeError(w, http.StatusMethodNotAllowed, invalidRequest, name+" can change things, so it needs a POST")
	case strings.HasPrefix(failure.Message, "unknown method"):
		writeError(w, http.StatusNotFound, "not_found", failure.Message)
	default:
		writeError(w, cmp.Or(statusOfCode[failure.Code], http.StatusInternalServerError), strings.ToLower(failure.Code), failure.Error())
	}
}
