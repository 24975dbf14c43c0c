package child

import (
	"os"

	"github.com/chela-gateway/chela/internal/footprint"
	"github.com/chela-gateway/chela/internal/sandbox"
)

// Unconfined in a helper's environment keeps it from confining itself.
const Unconfined = "CHELA_UNCONFINED=1"

const readableVariable = "CHELA_READABLE"

// memoryLimits are above what each role needs for the largest plugins. The engine's heap has a tighter limit of its own.
var memoryLimits = map[Role]int64{Engine: 1 << 30, Bundler: 2 << 30}

// Readable in a helper's environment lets it read one folder.
func Readable(dir string) string { return readableVariable + "=" + dir }

// Confine is the first thing that a helper does. From then on it has its pipes, and no other way out.
func Confine(role Role) error {
	if os.Getenv("CHELA_UNCONFINED") != "" {
		return nil
	}
	if role == Engine {
		footprint.Prepare()
	}
	var readable []string
	if dir := os.Getenv(readableVariable); dir != "" {
		readable = []string{dir}
	}
	return sandbox.ConfineSelf(sandbox.Limits{Memory: memoryLimits[role]}, readable...)
}
