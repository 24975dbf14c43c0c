// Package web is the Control UI: pages rendered from the method table, and a small script that keeps them current.
//
// A browser first gets a shell with no data in it. The script then fetches each view from the same address,
// with the two halves of a sign-in.
package web

import (
	"encoding/json"
	"net/http"
	"sync"

	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/store"
)

//go:generate go run github.com/a-h/templ/cmd/templ@v0.3.1118 generate

// Root starts the path of every page.
const Root = "/ui/"

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"form-action 'none'; base-uri 'none'; frame-ancestors 'none'"

// A Server serves the UI. It does nothing until it is first asked.
type Server struct {
	Table *api.Table
	Guard *access.Guard
	Store *store.Store

	setUp sync.Once
	mux   *http.ServeMux
	links links
	tabs  sync.Map
}

func (s *Server) route() {
	s.mux = http.NewServeMux()
	s.mux.HandleFunc("GET /ui/assets/{name}", serveAsset)
	s.mux.HandleFunc("GET /ui/live", s.serveLive)
	s.mux.HandleFunc("POST /ui/sign-in", s.signIn)
	for path, show := range map[string]func(*visit) templ.Component{
		"{$}": chatPage, "commands": commandOptions,
		"plugins": pluginsPage, "plugins/{id}": pluginPage, "install": installPage,
		"tools": toolsPage, "tools/{name}": toolPage,
		"skills": skillsPage, "skills/findings": skillFindings,
		"automation": automationPage, "jobs/new": newJobPage, "jobs/{id}": jobPage, "sops/{name}": sopPage, "runs/{id}": runPage,
		"channels": channelsPage, "traces": tracesPage,
		"system": systemPage,
		"":       missingPage,
	} {
		s.mux.Handle("GET "+Root+path, s.page(show))
	}
	for path, act := range map[string]func(*visit) outcome{
		"call/{method}": callMethod, "sign-out": signOut,
		"send": sendMessage, "model": addModel,
		"plan": planInstall, "install": installPlugin, "search": searchMarketplaces, "outdated": checkUpdates, "export": exportParts,
		"settings/{id}": saveSettings, "grant/{id}": addGrant, "try/{name}": tryTool,
		"skill": planSkill, "job": saveJob, "preview": previewSchedule, "sop/{name}": startSOP,
		"secret": saveSecret, "doctor": runDoctor, "pair": pairNode, "channel": addChannel,
	} {
		s.mux.Handle("POST "+Root+"do/"+path, s.action(act))
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.setUp.Do(s.route)
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	switch {
	case r.URL.Path == "/":
		http.Redirect(w, r, Root, http.StatusFound)
	case r.Method != http.MethodGet && http.NewCrossOriginProtection().Check(r) != nil:
		// Sites that may call the gateway with a token may not do so with a sign-in.
		http.Error(w, "only the Control UI's own pages may do this", http.StatusForbidden)
	default:
		s.mux.ServeHTTP(w, r)
	}
}

// page serves a view to the script, and the shell to anyone else.
func (s *Server) page(show func(*visit) templ.Component) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		content := shell()
		if r.Header.Get(keyHeader) != "" {
			v, signedIn := s.admit(w, r)
			if !signedIn {
				return
			}
			if content = show(v); v.err != nil {
				content = failure(v.err.Error())
			}
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = content.Render(r.Context(), w) // The browser may have gone.
	}
}

// An outcome tells the script what to do after an action. It then fetches the view again.
type outcome struct {
	// Error stays by the form, which keeps what was typed. Field names the input at fault.
	Error string `json:"error,omitempty"`
	Field string `json:"field,omitempty"`
	Toast string `json:"toast,omitempty"`
	Go    string `json:"go,omitempty"`
	// Output fills the form's output, and Dialog opens over the page.
	Output   string    `json:"output,omitempty"`
	Dialog   string    `json:"dialog,omitempty"`
	Download *download `json:"download,omitempty"`
	// Key is the script's half of a new sign-in.
	Key string `json:"key,omitempty"`
}

type download struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

func (s *Server) action(act func(*visit) outcome) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, signedIn := s.admit(w, r)
		if !signedIn {
			return
		}
		var result outcome
		if v.readForm(w); v.err == nil {
			result = act(v)
		}
		if v.err != nil {
			result = outcome{Error: sentence(v.err.Error()), Field: result.Field}
		}
		answer(w, result)
	}
}

// answer is a success for HTTP even where the outcome is a refusal, which is no fault of the request.
func answer(w http.ResponseWriter, result outcome) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result) // The browser may have gone.
}

// callMethod serves the buttons that are one method each. The result stays here.
func callMethod(v *visit) outcome {
	call[any](v, v.PathValue("method"), json.RawMessage(v.FormValue("params")))
	return outcome{}
}

func missingPage(*visit) templ.Component { return failure("there is no such page") }
