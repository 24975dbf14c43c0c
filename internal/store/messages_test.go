package store

import (
	"errors"
	"slices"
	"testing"

	"github.com/chela-gateway/chela/internal/store/storetest"
	"github.com/chela-gateway/chela/plugin"
)

func TestALongConversationIsAlwaysReadAsItIsStored(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s, other := open(t, location), open(t, location)
		session, err := s.Begin(Run{SessionKey: "key", Input: slices.Repeat(say("old"), minKeptMessages)})
		check(t, err)
		want := func(length int, last string) {
			t.Helper()
			messages, err := s.Messages(session.ID, 0)
			if check(t, err); len(messages) != length || messages[0].Content.Text() != "old" || messages[length-1].Content.Text() != last {
				t.Fatalf("got %d messages, from %v to %v", len(messages), messages[0], messages[len(messages)-1])
			}
			messages[0].Content[0].Text = "changed by its reader"
		}
		want(minKeptMessages, "old")
		want(minKeptMessages, "old")
		check(t, other.Append("", session.ID, say("new")...))
		want(minKeptMessages+1, "new")
		_, err = other.db.Exec(`DELETE FROM messages WHERE seq = $1`, minKeptMessages)
		check(t, err, other.Append("", session.ID, say("after a failover")...))
		want(minKeptMessages+1, "after a failover")
	})
}

func TestAGatewayThatWasTakenForDeadCannotGoOnWithItsRun(t *testing.T) {
	t.Parallel()
	url := storetest.Postgres(t)
	cutOff, other := open(t, url), open(t, url)
	run := Run{ID: "run", SessionKey: "key", Input: say("Hello")}
	_, err := cutOff.Accept(run)
	for range 2 {
		check(t, err, other.Abandon(run, "interrupted", func([]plugin.Message) bool { return true }))
	}
	session, err := other.Session("key")
	check(t, err, cutOff.Finish(run.ID, "ok"))
	_, beginErr := cutOff.Begin(run)
	appendErr := cutOff.Append(run.ID, session.ID, say("late")...)
	outcome, err := cutOff.Await(t.Context(), run.ID)
	if check(t, err); !errors.Is(beginErr, errRunOver) || !errors.Is(appendErr, errRunOver) || session.Length != 1 || string(outcome) != `"interrupted"` {
		t.Errorf("got %v, %v, %+v and %s", beginErr, appendErr, session, outcome)
	}
}
