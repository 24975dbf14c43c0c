// Package footprint gives back the memory that a process needed only to start.
package footprint

import (
	"runtime/debug"
	"sync"
	"time"
)

// A start makes a few megabytes of garbage, and is over sooner than collecting them would pay.
const (
	startingGCPercent = 400
	longestStart      = time.Second
)

var endStart = func() {}

// BeginStart collects less often until [Trim], or for a second. Call it first.
func BeginStart() {
	usual := debug.SetGCPercent(startingGCPercent)
	endStart = sync.OnceFunc(func() { debug.SetGCPercent(usual) })
	time.AfterFunc(longestStart, endStart)
}

// Trim collects the garbage, which a quiet process would keep for good, and lets go of the program's
// own pages. Those stay in the system's file cache, from where the ones still in use come back.
func Trim() {
	endStart()
	debug.FreeOSMemory()
	dropProgramPages()
}
