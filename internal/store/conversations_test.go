package store

import (
	"strings"
	"testing"
	"time"

	"github.com/chela-gateway/chela/internal/store/storetest"
)

func TestConversationsAreOneAgentsAndTitledByHowTheyStart(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s, long := open(t, location), strings.Repeat("\"é<\n", 500)
		ended := begin(t, s, "agent:a_:main", long)
		begin(t, s, "agent:ab:main", "Another agent's")
		begin(t, s, "agent:a_:"+RunSessionPrefix+"1", "A job's")
		check(t, s.EndSession(ended.ID))
		listed, listErr := s.Conversations("agent:a_:", 10)
		current, err := s.Conversation("agent:a_:main", "")
		check(t, listErr, err)
		if len(listed) != 1 || !listed[0].Ended || listed[0].Length != 1 || listed[0].Title == "" || !strings.HasPrefix(long, listed[0].Title) || current.ID != "" {
			t.Errorf("got %+v and %+v", listed, current)
		}
	})
}

func TestASignInEndsWhenItExpires(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := open(t, location)
		check(t, s.AddSignIn("fresh", time.Now().Add(time.Hour)), s.AddSignIn("old", time.Now().Add(-time.Hour)))
		fresh, freshErr := s.SignedIn("fresh")
		old, err := s.SignedIn("old")
		if check(t, freshErr, err); !fresh || old {
			t.Errorf("fresh is %v, and old is %v", fresh, old)
		}
	})
}
