package cli

import (
	"encoding/json"
	"fmt"

	"github.com/chela-gateway/chela/internal/api"
)

func (a *app) onNotification(name string, payload json.RawMessage) {
	var notice api.Notification
	if name == api.NotificationEvent && json.Unmarshal(payload, &notice) == nil {
		fmt.Fprintln(a.notices, notice)
	}
}
