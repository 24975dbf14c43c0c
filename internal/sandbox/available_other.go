//go:build !linux

package sandbox

// Available says why programs cannot be confined here.
func Available() error { return unavailable() }
