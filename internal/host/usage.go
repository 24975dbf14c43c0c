package host

import (
	"os"

	"github.com/chela-gateway/chela/internal/usage"
)

// Usage is what a plugin has cost since the gateway started. The calls are those to its tools and commands.
type Usage struct {
	usage.Reading
	// MemoryMiB is that of its processes now. It is zero while it sleeps, and where the system does not tell.
	MemoryMiB float64 `json:"memoryMiB"`
}

// meterOf gives the meter that outlasts a plugin's reloads.
func (h *Host) meterOf(id string) *usage.Meter {
	meter, _ := h.meters.LoadOrStore(id, &usage.Meter{})
	return meter.(*usage.Meter)
}

// Usages describes each loaded plugin, Chela's own too.
func (h *Host) Usages() map[string]Usage {
	memory := usage.MemoryByLabel(os.Getpid())
	usages := map[string]Usage{}
	for _, owner := range h.current().records {
		usages[owner.id] = Usage{owner.meter.Read(), memory[owner.id]}
	}
	return usages
}
