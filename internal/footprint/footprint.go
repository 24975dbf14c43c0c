// Package footprint gives back the memory that a process needed only to start.
package footprint

import "runtime/debug"

// Trim collects the garbage, which a quiet process would keep for good, and lets go of the program's
// own pages. Those stay in the system's file cache, from where the ones still in use come back.
func Trim() {
	debug.FreeOSMemory()
	dropProgramPages()
}
