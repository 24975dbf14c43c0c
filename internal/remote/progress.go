package remote

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// listeners are the running tool calls whose progress someone wants to hear of.
type listeners struct {
	last    atomic.Int64
	byToken sync.Map
}

type progressReport struct {
	plugin.Progress
	Token int64 `json:"progress"`
}

func (l *listeners) listen(ctx context.Context) (token int64, forget func()) {
	if !plugin.WantsProgress(ctx) {
		return 0, func() {}
	}
	token = l.last.Add(1)
	l.byToken.Store(token, ctx)
	return token, func() { l.byToken.Delete(token) }
}

func (l *listeners) report(_ context.Context, report progressReport) (any, error) {
	if call, running := l.byToken.Load(report.Token); running {
		report.Message = text.Shorten(report.Message, maxLogLine)
		plugin.ReportProgress(call.(context.Context), report.Progress)
	}
	return nil, nil
}
