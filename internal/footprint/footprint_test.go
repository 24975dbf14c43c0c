package footprint

import (
	"runtime"
	"testing"
	"time"
)

func TestARestFollowsEachSpellOfWork(t *testing.T) {
	rests := make(chan struct{})
	go inLulls(10*time.Millisecond, func() { rests <- struct{}{} })
	for spell := range 2 {
		deadline := time.After(time.Minute)
		for rested := false; !rested; {
			runtime.GC()
			select {
			case <-rests:
				rested = true
			case <-time.After(50 * time.Millisecond):
			case <-deadline:
				t.Fatalf("no rest followed spell %d", spell)
			}
		}
	}
}
