package web

import (
	"strings"
	"testing"
	"time"
)

func TestALinkWorksOnceAndNotForLong(t *testing.T) {
	var l links
	now := time.Now()
	used, late := l.add(now), l.add(now)
	if l.take(strings.ToLower(used), now) || !l.take(used, now) || l.take(used, now) || l.take(late, now.Add(linkLife)) {
		t.Error("a code was taken when it should not be, or refused when it should not be")
	}
}
