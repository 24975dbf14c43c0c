package mcpserver

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// maxWaitingReports is how far a client may fall behind before reports are dropped.
	maxWaitingReports = 64
	maxReportBytes    = 2 << 10
)

// A progressRelay takes one call's reports to the client in order, without holding up the tool.
type progressRelay struct {
	reports chan plugin.Progress
	over    chan struct{}
	sending sync.WaitGroup
}

func (d *door) relayProgress(ctx context.Context, session *mcp.ServerSession, token any) *progressRelay {
	relay := &progressRelay{reports: make(chan plugin.Progress, maxWaitingReports), over: make(chan struct{})}
	last := -1.0
	send := func(progress plugin.Progress) {
		// MCP wants the number to grow with each notice, and many tools give none.
		if progress.Done <= last || progress.Done == 0 && progress.Total == 0 {
			progress.Done, progress.Total = max(last, 0)+1, 0
		}
		last = progress.Done
		message := text.Shorten(d.Redactor.Text(progress.Message), maxReportBytes)
		// A client that has gone learns of nothing.
		_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: progress.Done, Total: progress.Total, Message: message})
	}
	relay.sending.Go(func() {
		for {
			select {
			case progress := <-relay.reports:
				send(progress)
			case <-relay.over:
				for range len(relay.reports) {
					send(<-relay.reports)
				}
				return
			}
		}
	})
	return relay
}

func (r *progressRelay) report(progress plugin.Progress) {
	select {
	case r.reports <- progress:
	default:
	}
}

// finish returns once the reports so far are sent, which must come before the result.
func (r *progressRelay) finish() {
	close(r.over)
	r.sending.Wait()
}
