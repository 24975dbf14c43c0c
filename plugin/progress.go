package plugin

import "context"

// Progress says how far a tool call has come. Every field is optional.
type Progress struct {
	// Done grows with each report, up to Total if that is known.
	Done    float64 `json:"done,omitempty"`
	Total   float64 `json:"total,omitempty"`
	Message string  `json:"message,omitempty"`
}

type progressKey struct{}

// ReportProgress tells whoever called a tool how far it has come, if they asked. ctx is that of [Tool.Run].
func ReportProgress(ctx context.Context, progress Progress) {
	if listen, ok := ctx.Value(progressKey{}).(func(Progress)); ok && ctx.Err() == nil {
		listen(progress)
	}
}

// WantsProgress reports whether anyone would hear [ReportProgress].
func WantsProgress(ctx context.Context) bool { return ctx.Value(progressKey{}) != nil }

// WithProgress makes a context for a tool call whose reports go to listen, which must not block.
func WithProgress(ctx context.Context, listen func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, listen)
}
