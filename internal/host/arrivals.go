package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Arrivals stores the order in which plugins first came. The earlier plugin
// keeps a contested id or name, so a newcomer cannot take another's place, even over a restart.
type Arrivals interface {
	Arrivals(into any) error
	SetArrivals(list any) error
}

type arrival struct {
	ID  string `json:"id"`
	Dir string `json:"dir"`
}

// holds reports whether a source is where its id was last seen.
func (h *Host) holds(found source) bool {
	return slices.Contains(h.arrivals, arrival{found.ID, found.dir})
}

// A takeover is a dropped folder that claims the id of a plugin that has gone from another.
type takeover struct{ id, from string }

func (e takeover) Error() string {
	return fmt.Sprintf("its id has secrets, config or grants that were given to %s; to hand them over, run `chela plugins approve %s`", e.from, e.id)
}

// checkTakeover keeps a folder from inheriting by its id alone. The caller holds the lock, unless this is a trial.
func (h *Host) checkTakeover(c *Config, w want) error {
	if w.origin != OriginHome && w.origin != OriginWorkspace || len(w.config)+len(w.env)+len(w.named)+len(w.entry.Consent.Grants) == 0 {
		return nil
	}
	for _, earlier := range h.arrivals {
		// A linked plugin's folder is elsewhere, and only an install puts a copy in its place.
		if earlier.ID == w.ID && earlier.Dir != w.dir && earlier.Dir != "" && c.isProtected(earlier.Dir) {
			return takeover{w.ID, earlier.Dir}
		}
	}
	return nil
}

// HandOver gives an id to the folder that claims it now.
func (h *Host) HandOver(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, earlier := range h.arrivals {
		if earlier.ID == id && h.isTakeover(id) {
			h.arrivals[i].Dir = ""
		}
	}
	h.rescan()
}

func (h *Host) isTakeover(id string) bool {
	s := h.slots[id]
	return s != nil && errors.As(s.want.err, &takeover{})
}

// noteArrivals records the plugins now present, and puts the slots in their order.
func (h *Host) noteArrivals(sources []source) {
	rank := map[string]int{}
	for i, earlier := range h.arrivals {
		rank[earlier.ID] = i + 1
	}
	changed := false
	for _, found := range sources {
		if found.format == nil || found.err != nil || h.isTakeover(found.ID) {
			continue
		}
		if rank[found.ID] == 0 {
			h.arrivals = append(h.arrivals, arrival{ID: found.ID})
			rank[found.ID] = len(h.arrivals)
		}
		if known := &h.arrivals[rank[found.ID]-1]; known.Dir != found.dir {
			known.Dir, changed = found.dir, true
		}
	}
	if changed {
		h.saveArrivals()
	}
	// Compiled plugins have no rank, and so come first.
	h.order = slices.SortedStableFunc(slices.Values(h.order), func(a, b *slot) int { return cmp.Compare(rank[a.id], rank[b.id]) })
}

func (h *Host) saveArrivals() {
	if err := h.options.Arrivals.SetArrivals(h.arrivals); err != nil {
		h.options.Log.Error("could not record the order of the plugins", "error", err)
	}
}
