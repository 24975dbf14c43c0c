package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/store/storetest"
)

func TestKillingTheGatewayLosesNoChatMessage(t *testing.T) {
	onEachService(t, func(t *testing.T, s *site, c *chatService) {
		s.configure(c.section(""))
		g := s.serveChats("connected")
		// One message is with the model, one waits behind it, and one has a reply that the service has not taken.
		c.say(said{from: c.bob, text: "wait model"})
		s.gates.await("model", "reached")
		c.say(said{from: c.bob, text: "behind"})
		c.locked(func() { c.down = true })
		c.say(said{from: c.ann, text: "answered"})
		g.awaitOutput("will be tried again")
		g.awaitAccount("connected").want(`{unsent: 1}`)
		g.kill()

		// The service sends them all again, as if it had heard no acknowledgement.
		c.locked(func() { c.down, c.acknowledged = false, 0 })
		s.serveChats("connected")
		heard := map[string]string{}
		for range 3 {
			post := c.next()
			heard[post.chat] += post.text + "\n"
		}
		equal(t, "what Ann heard", heard[c.ann], "Echo: answered\n")
		equal(t, "how often Bob was told", strings.Count(heard[c.bob], "cut off by a restart"), 2)
		equal(t, "the next answer", c.ask(c.bob, "and now"), "Echo: and now")
		equal(t, "model requests", len(s.model.requests()), 3)
		mentions(t, transcript(s.model.last()), "wait model", "behind")
	})
}

func TestKillsAtAnyMomentLeaveEveryMessageAnswered(t *testing.T) {
	s, c := newSite(t), newTelegram(t)
	s.configure(c.section(""))
	const rounds, each = 4, 10
	for round := range rounds {
		g := s.serveChats("connected")
		asked := len(s.model.requests())
		for i := range each {
			c.say(said{from: c.bob, text: fmt.Sprintf("m%d.", round*each+i)})
		}
		eventually(t, "some turns", func() bool { return len(s.model.requests()) >= asked+min(round, 1) })
		g.kill()
	}
	s.serveChats("connected")
	c.say(said{from: c.bob, text: "last"})
	echoes, notices, repeats := map[string]bool{}, 0, 0
	for text := ""; text != "Echo: last"; {
		if text = c.next().text; strings.Contains(text, "cut off") {
			notices++
		} else if echoes[text] {
			repeats++
		} else {
			echoes[text] = true
		}
	}
	// A kill between the service's taking a message and our noting that sends it twice.
	if surplus := len(echoes) - 1 + notices - rounds*each; surplus < 0 || surplus+repeats > rounds {
		t.Fatalf("%d messages got %d answers, %d notices and %d repeats", rounds*each, len(echoes)-1, notices, repeats)
	}
	for i := range rounds * each {
		if s.model.timesAsked(fmt.Sprintf("m%d.", i)) > 1 {
			t.Fatalf("message %d was run twice", i)
		}
	}
}

func TestKilledGatewayAnswersOnAJavaScriptChannel(t *testing.T) {
	s, g := startChannelTurn(t)
	g.kill()
	s.serve().awaitOutput("sent from work to ann: I was cut off")
}

func TestOneOfSeveralGatewaysRunsEachAccount(t *testing.T) {
	first, second, c := newSite(t), emptySite(t, t.TempDir()), newSlack(t)
	config := c.section("") + fmt.Sprintf(`, store: {url: %q}`, storetest.Postgres(t))
	first.configure(config)
	second.configure(config)
	running, waiting := first.serveChats("connected"), second.serveChats("standby")
	second.run("channels", "send", "slack", c.bob, "from the other")
	equal(t, "the message", c.next().text, "from the other")
	c.say(said{from: c.bob, text: "wait model"})
	first.gates.await("model", "reached")
	c.until("one connection", func() bool { return c.connections == 1 })

	running.signal(os.Kill)
	mentions(t, c.next().text, "cut off")
	waiting.awaitAccount("connected")
	equal(t, "the answer", c.ask(c.bob, "hello"), "Echo: hello")
}

func TestOneOfSeveralGatewaysRunsAJavaScriptChannel(t *testing.T) {
	sites := []*site{newSite(t), emptySite(t, t.TempDir())}
	config := fmt.Sprintf(`channels: {pager: {allowFrom: ["ann"]}}, store: {url: %q}`, storetest.Postgres(t))
	for _, s := range sites {
		s.addPager().configure(config)
	}
	running, waiting := sites[0].serveChats("running"), sites[1].serveChats("standby")
	sites[1].run("channels", "send", "pager", "ann", "hello")
	running.awaitOutput("paged ann from home: hello")
	running.signal(os.Interrupt)
	waiting.awaitAccount("running")
	equal(t, "the reply", waiting.connect().page("ann", "hi"), "Echo: hi")
}
