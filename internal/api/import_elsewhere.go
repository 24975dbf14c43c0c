package api

import (
	"context"
	"fmt"
	"strings"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/ops/importer"
	"github.com/chela-gateway/chela/internal/text"
)

// Elsewhere is the result of "import.find": what lies where other gateways' guides say to put it, which Chela does not read.
type Elsewhere struct {
	// Configs are their config files, which need not exist.
	Configs []string `json:"configs"`
	// Advice has a sentence for each gateway that has plugins which Chela lacks.
	Advice []string `json:"advice"`
}

// LookElsewhere looks in the usual places, as the gateway's own user.
func LookElsewhere(h *host.Host) Elsewhere {
	found := Elsewhere{[]string{}, []string{}}
	for _, path := range importer.Find() {
		source := importer.Glance(path)
		found.Configs = append(found.Configs, source.Path)
		var ids []string
		for _, dropped := range source.Plugins {
			if id, lacks := h.Lacks(dropped.Path); lacks {
				ids = append(ids, id)
			}
		}
		if len(ids) > 0 {
			found.Advice = append(found.Advice, fmt.Sprintf("%s has plugins that Chela does not load from there: %s. `chela import %s` copies them, and `chela plugins install --link PATH` runs one where it is.",
				path, text.Shorten(strings.Join(ids, ", "), 200), text.ShellQuote(path)))
		}
	}
	return found
}

func (m *Imports) find(context.Context, Call, struct{}) (Elsewhere, error) {
	return LookElsewhere(m.Plugins.Host), nil
}
