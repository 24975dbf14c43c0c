package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/usage"
	"github.com/chela-gateway/chela/plugin"
)

func newSessionKey() string { return "agent:main:" + strings.ToLower(rand.Text()) }

func turnsAtOnce(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	if err := g.turn(0); err != nil {
		return nil, err
	}
	var rate float64
	cpu, turnsErr := usage.CPUDuring(g.cmd.Process.Pid, func() (err error) {
		rate, err = ratePerSecond(l.turns, 16, g.turn)
		return err
	})
	memory, err := usage.Memory(g.cmd.Process.Pid)
	size, sizeErr := g.helloSize()
	return []float64{rate, cpu / float64(l.turns), memory, size}, cmp.Or(turnsErr, err, sizeErr)
}

// helloSize is the kilobytes that the model gets for a trivial turn.
func (g *gateway) helloSize() (float64, error) {
	if err := g.say("", "Hello", "Echo: Hello"); err != nil {
		return 0, err
	}
	return float64(len(g.lab.asked.Load().Body)) / 1000, nil
}

func promptSize(l *lab) ([]float64, error) {
	g, err := l.emptyGateway()
	if err != nil {
		return nil, err
	}
	size, err := g.helloSize()
	return []float64{size}, err
}

func turnByInterface(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	socket, err := g.dial()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	bySocket := func(value int) error { return g.turnOver(socket, newSessionKey(), first, value) }
	byCommand := func(value int) error {
		var result agentResult
		return cmp.Or(l.cli(g.state, &result, "agent", "--session", newSessionKey(), "--message", first.order(value)), expect(result.text(), replyTo(value)))
	}
	return medianOfEach(3*l.commands, g.turn, bySocket, byCommand)
}

func longConversation(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	var turns []func(int) error
	for _, length := range []int{l.messages / 10, l.messages} {
		key := newSessionKey()
		if err := storeConversation(g.state, key, length); err != nil {
			return nil, err
		}
		turns = append(turns, func(i int) error {
			if err := g.say(key, first.order(i), replyTo(i)); err != nil {
				return err
			}
			// A turn adds four messages, and the model has seen all but its own last one.
			return expect(len(l.asked.Load().Messages), length+4*(i+1)-1)
		})
	}
	return medianOfEach(3, turns...)
}

// storeConversation writes to the database, as taking thousands of turns would outlast the benchmark.
func storeConversation(state home.Dir, key string, length int) error {
	db, err := store.Open(state.Database())
	if err != nil {
		return err
	}
	messages := make([]plugin.Message, length)
	for i := range messages {
		messages[i] = plugin.Message{
			Role:    []plugin.Role{plugin.RoleUser, plugin.RoleAssistant}[i%2],
			Content: plugin.Text(fmt.Sprintf("This is message %d of a long conversation, and about as long as a line that someone might type.", i)),
		}
	}
	_, err = db.Begin(store.Run{SessionKey: key, Input: messages})
	return errors.Join(err, db.Close())
}
