// Package footprint keeps a process's memory close to what it uses.
package footprint

import (
	"os"
	"runtime/debug"
	"time"
)

const (
	// A start makes a few megabytes of garbage, and is over sooner than collecting them would pay.
	startingGCPercent = 400
	longestStart      = time.Second
	// Little is live after that, so a collection is cheap.
	steadyGCPercent = 50
)

// BeginStart collects less often until [Trim], or for a second.
func BeginStart() {
	setGCPercent(startingGCPercent)
	time.AfterFunc(longestStart, func() { setGCPercent(steadyGCPercent) })
}

// Trim ends a start. It collects the garbage, which a quiet process would keep for good, and lets go of the
// program's own pages. Those stay in the system's file cache, from where the ones still in use come back.
func Trim() {
	setGCPercent(steadyGCPercent)
	debug.FreeOSMemory()
	dropProgramPages()
}

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
