package remote

import (
	"context"

	"github.com/chela-gateway/chela/plugin"
)

// CallTool is for a format whose manifest declares the tools, and which has its own shape of result.
func (p *Plugin) CallTool(ctx context.Context, call plugin.ToolCall, result any) error {
	return p.call(ctx, "tool.call", call, result)
}
