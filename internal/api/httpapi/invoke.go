package httpapi

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/host"
)

// closedByDefault change the machine, and a token that was handed to a script should not reach them by accident.
var closedByDefault = []string{"write", "edit", "exec", "install_plugin", "remove_plugin", "cron", "nodes"}

var statusOf = map[host.Stage]int{
	host.StageLookup:    http.StatusNotFound,
	host.StageArguments: http.StatusBadRequest,
	host.StageGuard:     http.StatusForbidden,
	host.StageRun:       http.StatusInternalServerError,
}

func (a *API) invoke(w http.ResponseWriter, r *http.Request) {
	var params api.ToolParams
	if !readJSON(w, r, maxInvokeBody, &params) {
		return
	}
	invocation := a.Tools.Invoke(r.Context(), channel, params, a.gate)
	status := http.StatusOK
	if !invocation.OK {
		status = statusOf[invocation.Error.Type]
	}
	writeJSON(w, status, invocation)
}

func (a *API) gate(tool policy.Tool) string {
	rules := a.Settings.Load().Tools
	if entry, denied := tool.In(rules.Deny); denied {
		return fmt.Sprintf("gateway.tools.deny has %q", entry)
	}
	if _, allowed := tool.In(rules.Allow); !allowed && slices.Contains(closedByDefault, tool.Name) {
		return "it is kept off this route unless gateway.tools.allow names it"
	}
	return ""
}
