package httpapi

import (
	"errors"
	"net/http"

	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/automation/webhook"
)

// serveInbound reports whether the path is that of a configured hook, which checks a secret of its own.
func (a *API) serveInbound(w http.ResponseWriter, r *http.Request) bool {
	endpoint := a.Inbound.Find(r.URL.Path)
	if endpoint == nil {
		return false
	}
	refuse := func(status int, message string) { writeJSON(w, status, object{"ok": false, "error": message}) }
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		refuse(http.StatusMethodNotAllowed, "a hook takes only POST")
		return true
	}
	body, whole := readBody(w, r, webhook.MaxBody)
	if !whole {
		return true
	}
	receipt, err := endpoint.Receive(r.Header, body)
	_, isBadBody := errors.AsType[runner.Refusal](err)
	switch {
	case errors.Is(err, webhook.ErrUnauthorized):
		refuse(http.StatusUnauthorized, err.Error())
	case errors.Is(err, webhook.ErrTooMany):
		w.Header().Set("Retry-After", "60")
		refuse(http.StatusTooManyRequests, err.Error())
	case isBadBody:
		refuse(http.StatusBadRequest, err.Error())
	case err != nil:
		a.Inbound.Runs.Log.Error("a webhook's request was turned away", "path", r.URL.Path, "error", err)
		refuse(http.StatusServiceUnavailable, "the request could not be stored; send it again later")
	case receipt.Wait:
		a.awaitInbound(w, r, receipt)
	default:
		writeJSON(w, http.StatusOK, receipt)
	}
	return true
}

// missInbound answers for a hook that is mistyped or gone. Its secret must not count as a wrong token, or its sender would lock the owner out.
func missInbound(w http.ResponseWriter, r *http.Request) bool {
	_, missed := webhook.NameIn(r.URL.Path)
	if missed {
		writeJSON(w, http.StatusNotFound, object{"ok": false, "error": "there is no such hook; see hooks.inbound, hooks.token and hooks.enabled in the config"})
	}
	return missed
}

// awaitInbound tells the sender how the run ended, but nothing of what it said.
func (a *API) awaitInbound(w http.ResponseWriter, r *http.Request, receipt webhook.Receipt) {
	answer := object{"ok": true, "runId": receipt.RunID}
	if run, err := a.Inbound.Runs.Await(r.Context(), receipt.RunID); err == nil {
		entry := run.Entry()
		answer["completion"] = object{"status": entry.Status, "delivered": entry.Delivered, "deliveryAttempted": entry.DeliveryStatus != "not-requested"}
	}
	writeJSON(w, http.StatusOK, answer)
}
