//go:build !linux

package footprint

// Prepare has nothing to do here.
func Prepare() {}

func dropProgramPages() {}
