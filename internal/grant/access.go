package grant

import "github.com/chela-gateway/chela/internal/egress"

// Access is all that one plugin may reach: its grants, worked out into paths
// and addresses. It does not change; a new grant makes a new one.
type Access struct {
	// Label is the plugin's id.
	Label string
	// Code is the plugin's own folder. It is in Read.
	Code string
	// Home is its private folder, which it sees as HOME. It is in Write, and may not exist yet.
	Home string
	// Dir is its working folder: the workspace if that is granted, and else Home.
	Dir string

	// Read and Write are absolute paths, of folders or files. What can be written can be read.
	// They had no links on them when they were granted, and one that has now is left out.
	Read, Write []string
	// Hide is out of reach even below a Read or Write path. A Read or Write path below a hidden one stays reachable.
	Hide []string
	// Workspaces are what the workspace grant opens, whether or not the plugin has it.
	Workspaces []string

	// Exec allows starting programs, inside a sandbox with this same access.
	Exec bool
	// Host lifts every limit on files and programs, Hide included.
	Host bool
	// Network makes every connection.
	Network *egress.Guard
	// Listen has the ports of its own programs that the host can reach.
	Listen []int
	// Env is its whole environment.
	Env map[string]string

	// Deny records a refusal, and returns the error to give the plugin. The
	// action completes "may not", as in "read /etc/hosts".
	Deny func(action string, cure Grant) error
	// Missed, if set, hears of each path that was not found.
	Missed func(path string)
}
