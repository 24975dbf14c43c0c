package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/guard/approval"
)

const (
	maxFormBytes = api.MaxUpload + 1<<20
	pageSize     = 50
)

type object = map[string]any

// A visit is one request from a browser that is signed in.
type visit struct {
	*http.Request
	server *Server
	tab    *tab
	proof  string
	// err is the first failure. Calls after it do nothing, so a page checks once.
	err error
}

// call runs a method as the owner. Its result has been through the table's masking of secrets.
func call[Result any](v *visit, method string, params any) (result Result) {
	if v.err == nil {
		var payload json.RawMessage
		if payload, v.err = v.run(v.Context(), method, params, func(any) {}); v.err == nil && payload != nil {
			v.err = json.Unmarshal(payload, &result)
		}
	}
	return result
}

func (v *visit) run(ctx context.Context, method string, params any, accepted func(any)) (json.RawMessage, error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	result, failure := v.server.Table.Call(ctx, api.Call{Method: method, Params: encoded, Client: v.tab.client, Accepted: accepted})
	if failure != nil {
		return nil, errors.New(cmp.Or(failure.Message, method+" failed"))
	}
	payload, _ := result.(json.RawMessage)
	return payload, nil
}

func (v *visit) fail(format string, args ...any) {
	v.err = cmp.Or(v.err, fmt.Errorf(format, args...))
}

func (v *visit) readForm(w http.ResponseWriter) {
	v.Body = http.MaxBytesReader(w, v.Body, maxFormBytes)
	if err := v.ParseMultipartForm(maxFormBytes); err != nil {
		v.fail("the form did not arrive whole, or is over %d MiB", api.MaxUpload>>20)
	}
	// An action may outlast the deadline for its body.
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
}

// text gives a field as it was meant: browsers send CRLF, and people paste stray spaces.
func (v *visit) text(name string) string { return tidy(v.FormValue(name)) }

func tidy(typed string) string { return strings.TrimSpace(strings.ReplaceAll(typed, "\r\n", "\n")) }

func (v *visit) number(name string) int {
	n, _ := strconv.Atoi(v.FormValue(name))
	return max(n, 0)
}

func (v *visit) read(header *multipart.FileHeader) (data []byte) {
	file, err := header.Open()
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(file)
	}
	v.err = cmp.Or(v.err, err)
	return data
}

// html renders a part of a page for an [outcome].
func (v *visit) html(part templ.Component) string {
	if v.err != nil {
		return ""
	}
	return render(v.Context(), part)
}

func render(ctx context.Context, part templ.Component) string {
	var html strings.Builder
	_ = part.Render(ctx, &html) // Only a request that was given up fails.
	return html.String()
}

// with is this page's address with one parameter changed. Any other change goes back to the first page of a list.
func (v *visit) with(name string, value any) string {
	query := v.URL.Query()
	query.Del("offset")
	if query.Set(name, fmt.Sprint(value)); value == "" {
		query.Del(name)
	}
	return strings.TrimSuffix(v.URL.EscapedPath()+"?"+query.Encode(), "?")
}

// link is a page's address, from a path and pairs of a parameter and its value.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return strings.TrimSuffix(Root+path+"?"+query.Encode(), "?")
}

// at is the path of a thing that has a name of someone else's choosing.
func at(section, name string) string { return section + "/" + url.PathEscape(name) }

// A frame is what surrounds a view.
type frame struct {
	title, section string
	// poll is how often the script fetches it again, for what sends no event. It rests while the tab is hidden.
	poll time.Duration
	// watch names an event that makes it stale.
	watch     string
	approvals []approval.Request
}

func (v *visit) frame(title, section string, poll time.Duration) frame {
	return frame{title: title, section: section, poll: poll, approvals: call[api.ApprovalList](v, "approvals.list", nil).Approvals}
}

type agent struct {
	ID   string `json:"agentId"`
	Name string `json:"name"`
}

func (v *visit) agents() []agent { return call[struct{ Agents []agent }](v, "health", nil).Agents }

// pageOf cuts the part of a list that the address asks for.
func pageOf[T any](v *visit, all []T) []T {
	from := min(v.number("offset"), len(all))
	return all[from:min(from+pageSize, len(all))]
}

// matches reports whether one of the texts has what is being searched for.
func (v *visit) matches(texts ...string) bool {
	query := strings.ToLower(v.text("q"))
	return query == "" || strings.Contains(strings.ToLower(strings.Join(texts, "\n")), query)
}
