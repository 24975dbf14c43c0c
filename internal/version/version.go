// Package version says which Chela this is.
package version

import (
	"runtime"
	"runtime/debug"
)

// Number is the release that this source leads up to. A release's build sets it to its tag.
var Number = "0.1.0"

// A Build describes this program, for a bug report.
type Build struct {
	Version string `json:"version"`
	// Commit is empty if it was not built in a checkout.
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Describe reads what the compiler recorded.
func Describe() Build {
	build := Build{Version: Number, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				build.Commit = setting.Value
			}
		}
	}
	return build
}
