package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/llm/llmtest"
)

// A product is what differs between measuring Chela and measuring OpenClaw. The experiments are the same.
type product interface {
	// command runs it with none of the caller's keys or proxies.
	command(l *lab, state home.Dir, args ...string) *exec.Cmd
	// configure names the scripted model, for a state folder that holds these plugins.
	configure(l *lab, state home.Dir, plugins []string) error
	// script is the model's part.
	script(llmtest.Request) llmtest.Reply

	// launch fills in g.cmd, g.address and g.log, and returns as soon as the gateway listens.
	launch(g *gateway) error
	// firstCall is a call to a gateway that has only just begun to listen.
	firstCall(g *gateway, p testPlugin) error
	awaitLoaded(g *gateway, plugins int) error

	// edit offers a plugin for editing.
	edit(g *gateway) (*editing, error)
	// startPublished starts a gateway in which these plugins all run.
	startPublished(l *lab, plugins []publishedPlugin) (*gateway, error)
	// files are what has to be installed.
	files(l *lab) []string
}

// A gateway is a product that runs.
type gateway struct {
	lab     *lab
	state   home.Dir
	cmd     *exec.Cmd
	address string
	client  *http.Client

	// greeting is Chela's output, which follows its last plugin.
	greeting io.Reader
	// log gets all that it logged, once it has ended.
	log chan string
}

// start returns as soon as the gateway listens. It stops the one before, which would share its pages and lower its PSS.
func (l *lab) start(state home.Dir) (*gateway, error) {
	l.stopGateway()
	g := &gateway{lab: l, state: state, log: make(chan string, 1), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}}
	err := l.product.launch(g)
	if g.cmd != nil && g.cmd.Process != nil {
		l.running = g
	}
	return g, err
}

// retry tries until it succeeds, for as long as the gateway runs and a start could take.
func (g *gateway) retry(try func() error) error {
	for began := time.Now(); ; time.Sleep(25 * time.Millisecond) {
		if err := try(); err == nil || len(g.log) > 0 || g.lab.ctx.Err() != nil || time.Since(began) > 4*time.Minute {
			return err
		}
	}
}

func (g *gateway) awaitLoaded(plugins int) error { return g.lab.product.awaitLoaded(g, plugins) }

func (l *lab) startLoaded(state home.Dir, plugins int) (*gateway, error) {
	g, err := l.start(state)
	if err != nil {
		return nil, err
	}
	return g, g.awaitLoaded(plugins)
}

// warmGateway gives a gateway as on any day but the first: its plugins are loaded, and in Chela asleep.
func (l *lab) warmGateway(plugins int) (*gateway, error) {
	state, err := l.warmState(plugins)
	if err != nil {
		return nil, err
	}
	if l.keepsGateway && l.running != nil && l.running.state == state {
		return l.running, nil
	}
	return l.startLoaded(state, plugins)
}

// stopGateway stops the gateway, if one runs, and returns the end of its log.
func (l *lab) stopGateway() string {
	g := l.running
	if g == nil {
		return ""
	}
	l.running = nil
	g.client.CloseIdleConnections()
	_ = g.cmd.Process.Signal(os.Interrupt) // It may have died already.
	log := <-g.log
	_ = g.cmd.Wait()
	return log[max(0, len(log)-4000):]
}
