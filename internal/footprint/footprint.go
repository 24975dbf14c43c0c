// Package footprint keeps a process's memory close to what it uses.
package footprint

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// A start makes a few megabytes of garbage, and is over sooner than collecting them would pay.
	startingGCPercent = 400
	longestStart      = time.Second
	// Little is live after that, so a collection is cheap.
	steadyGCPercent = 50
	// The first collection sets up tables of its own, which outweigh the garbage of a smaller heap.
	worthCollecting = 3 << 20
	lull            = 30 * time.Second
)

// BeginStart collects less often until [EndStart], or for a second.
func BeginStart() {
	setGCPercent(startingGCPercent)
	time.AfterFunc(longestStart, func() { setGCPercent(steadyGCPercent) })
}

// EndStart gives back what starting took, and from then on what each spell of work took.
func EndStart() {
	trim()
	trimInLulls()
}

// SettleSoon is [EndStart] for a helper process, once the call that woke it is likely to be over.
func SettleSoon() { time.AfterFunc(250*time.Millisecond, EndStart) }

var trimInLulls = sync.OnceFunc(func() { go inLulls(lull, trim) })

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// trim collects the garbage, which a quiet process would keep for good, and lets go of the program's
// own pages. Those stay in the system's file cache, from where the ones still in use come back.
func trim() {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}} // ReadMemStats would set up those tables too.
	if metrics.Read(allocated); allocated[0].Value.Uint64() > worthCollecting {
		setGCPercent(steadyGCPercent)
		debug.FreeOSMemory()
	}
	dropProgramPages()
}

// inLulls calls rest whenever a collection has been the last for a while. Collections stand for work, so nothing polls.
func inLulls(quiet time.Duration, rest func()) {
	for {
		<-nextCollection()
		for busy := true; busy; {
			select {
			case <-nextCollection():
			case <-time.After(quiet):
				busy = false
			}
		}
		rest()
	}
}

func nextCollection() <-chan struct{} {
	collected := make(chan struct{})
	runtime.AddCleanup(new(*int), func(done chan struct{}) { close(done) }, collected)
	return collected
}
