package egress

import (
	"slices"
	"sync/atomic"
)

var reservedPorts atomic.Pointer[[]uint16]

// Reserve closes the ports of this process's database to all but a grant that names one.
// It goes by the port on any host, since a server has many names and addresses.
func Reserve(ports []uint16) { reservedPorts.Store(&ports) }

func isReserved(port uint16) bool {
	ports := reservedPorts.Load()
	return ports != nil && slices.Contains(*ports, port)
}
