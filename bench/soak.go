package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chela-gateway/chela/internal/api/wire"
)

const (
	conversations  = 64
	healthyPlugins = 8
	// turnsEach is when a conversation makes way for a new one, so that the work itself does not grow.
	turnsEach = 20
	// A plugin is saved at each beat, and another crashes at every tenth.
	beatsPerCrash = 10
)

// crasherSource counts its calls, which shows that a new process has taken over.
const crasherSource = `let calls = 0;
export default (api) => api.registerTool({
  name: "fragile",
  description: "Counts, or dies",
  execute: (_id, { die }) => die ? process.exit(1) : { content: [{ type: "text", text: String(++calls) }] },
});
`

// A soak is a long run of mixed load, with one plugin that keeps changing and one that keeps dying.
type soak struct {
	*editing
	socket  *wire.Client
	session string

	linked testPlugin
	// A call to the linked plugin may get any revision from the one seen before it to the one saved after it.
	seen, saved atomic.Int64

	requests, crashes atomic.Int64
	readings          []reading
}

func runSoak(l *lab, length time.Duration, out, progress io.Writer) error {
	s, err := newSoak(l)
	if err == nil {
		defer s.socket.Close()
		err = s.run(int(length/l.beat), progress)
	}
	if log := l.stopGateway(); err != nil {
		return fmt.Errorf("%w\n%s", err, log)
	}
	fmt.Fprintf(out, "%s at %d conversations: %d requests, %d reloads and %d crashes. No call to a healthy plugin failed.\n\n",
		length, conversations, s.requests.Load(), s.seen.Load(), s.crashes.Load())
	return judgeGrowth(out, s.readings)
}

func newSoak(l *lab) (*soak, error) {
	state, err := l.newState(healthyPlugins)
	if err != nil {
		return nil, err
	}
	if err := writePlugin(state, "crasher", crasherSource); err != nil {
		return nil, err
	}
	g, err := l.startLoaded(state, healthyPlugins+1)
	if err != nil {
		return nil, err
	}
	e, err := l.product.edit(g)
	if err != nil {
		return nil, err
	}
	s := &soak{editing: e, linked: e.plugin}
	if s.session, err = s.openMCP(); err != nil {
		return nil, err
	}
	s.socket, err = s.dial()
	return s, err
}

func (s *soak) run(beats int, progress io.Writer) error {
	ctx, finish := context.WithCancel(s.lab.ctx)
	defer finish()
	load, ctx := errgroup.WithContext(ctx)
	for number := range conversations {
		load.Go(func() error { return s.converse(ctx, number) })
	}
	load.Go(func() error {
		defer finish()
		ticker := time.NewTicker(s.lab.beat)
		defer ticker.Stop()
		for beat := 1; beat <= beats && ctx.Err() == nil; beat++ {
			<-ticker.C
			if err := s.disturb(beat, progress); err != nil {
				return err
			}
		}
		return s.lab.ctx.Err()
	})
	return load.Wait()
}

func (s *soak) disturb(beat int, progress io.Writer) error {
	if err := s.save(int(s.saved.Add(1))); err != nil {
		return fmt.Errorf("reload %d: %w", beat, err)
	}
	if s.seen.Add(1); beat%beatsPerCrash != 0 {
		return nil
	}
	if s.expectOf("fragile", `{"die":true}`, "") == nil {
		return errors.New("a call that ended its plugin's process was answered")
	}
	if err := s.expectOf("fragile", `{}`, "1"); err != nil {
		return fmt.Errorf("after a crash: %w", err)
	}
	s.crashes.Add(1)
	now, err := s.read()
	s.readings = append(s.readings, now)
	fmt.Fprintf(progress, "beat %d: %s\n", beat, now)
	return err
}

// converse pauses for two beats on average, which keeps the soak to a small part of one core.
func (s *soak) converse(ctx context.Context, number int) error {
	random, key := rand.New(rand.NewPCG(1, uint64(number))), newSessionKey()
	for turns := number; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Duration(random.Int64N(int64(4 * s.lab.beat)))):
		}
		p, value := testPlugin{number: random.IntN(healthyPlugins)}, int(s.requests.Add(1))
		var err error
		switch kind := random.IntN(8); kind {
		case 0:
			err = s.call(p, value)
		case 1:
			err = s.callOverMCP(s.session, p, value)
		case 2, 3:
			err = s.callChanging(value)
		default:
			if turns++; turns%turnsEach == 0 {
				key = newSessionKey()
			}
			if kind%2 == 0 {
				err = s.say(key, p.order(value), p.reply(value))
			} else {
				err = s.turnOver(s.socket, key, p, value)
			}
		}
		if err != nil {
			return fmt.Errorf("conversation %d: %w", number, err)
		}
	}
}

func (s *soak) callChanging(value int) error {
	p := s.linked
	p.revision = int(s.seen.Load())
	answer, err := s.invoke(p, value, 0)
	for answer != p.answer(value) && p.revision < int(s.saved.Load()) {
		p.revision++
	}
	return cmp.Or(err, expect(answer, p.answer(value)))
}
