package host

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/chela-gateway/chela/plugin"
)

func (r requests) Jobs(ctx context.Context, order plugin.JobOrder) (json.RawMessage, error) {
	if err := r.permit("manage cron jobs"); err != nil {
		return nil, err
	}
	if r.onTrial {
		return nil, errors.New("a plugin has no jobs until it is installed")
	}
	answer, err := r.host.options.Jobs(ctx, r.id, order)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}
