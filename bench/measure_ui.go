package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/chela-gateway/chela/internal/usage"
)

// slowestPage fills a gateway with plugins, jobs and traces, and fetches each view of the Control UI.
func slowestPage(l *lab) ([]float64, error) {
	state, err := l.newState(l.manyPlugins)
	if err != nil {
		return nil, err
	}
	g, err := l.startLoaded(state, l.manyPlugins)
	if err != nil {
		return nil, err
	}
	_, jobsErr := ratePerSecond(l.calls, 4, g.addDailyJob)
	_, tracesErr := ratePerSecond(l.calls/2, 4, func(i int) error { return g.call(first, i) })
	_, turnsErr := ratePerSecond(l.turns/10, 1, func(i int) error { return g.say("main", first.order(i), replyTo(i)) })
	signedIn, err := g.signIn()
	if err := errors.Join(jobsErr, tracesErr, turnsErr, err); err != nil {
		return nil, err
	}
	plugin := "plugins/" + first.id()
	var slowest float64
	for _, page := range []string{
		"", "plugins", "plugins?q=scale", plugin, plugin + "?tab=settings", plugin + "?tab=access", plugin + "?tab=tools", plugin + "?tab=logs", "install",
		"tools", "tools/" + first.tool(), "skills", "automation", "automation?q=job+9", fmt.Sprint("automation?offset=", l.calls-50), "automation?tab=runs",
		"automation?tab=sops", "jobs/new", "jobs/job%201", "channels", "traces", "traces?offset=900",
		"system", "system?tab=hooks", "system?tab=extensions", "system?tab=secrets", "system?tab=audit", "system?tab=logs",
	} {
		median, err := usage.MedianMillis(l.commands, func(int) error {
			view, _, err := g.send(http.MethodGet, "/ui/"+page, "", signedIn.Clone())
			if err == nil && !strings.HasPrefix(string(view), `<div id="view"`) || strings.Contains(string(view), "Not available") {
				err = fmt.Errorf("the page %q is no view: %.500s", page, view)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		slowest = max(slowest, median)
	}
	return []float64{slowest}, nil
}

// signIn gives the headers of a browser that has signed in.
func (g *gateway) signIn() (http.Header, error) {
	response, err := g.client.PostForm("http://"+g.address+"/ui/sign-in", url.Values{"token": {g.lab.token}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct{ Key string }
	cookie, _, _ := strings.Cut(response.Header.Get("Set-Cookie"), ";")
	err = json.NewDecoder(response.Body).Decode(&answer)
	return http.Header{"Cookie": {cookie}, "Chela-Key": {answer.Key}}, err
}
