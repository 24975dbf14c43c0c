package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/trace"
	"github.com/chela-gateway/chela/plugin"
)

// thinnestBar keeps a short step in sight, as a share of its trace.
const thinnestBar = 0.004

func tracesPage(v *visit) templ.Component {
	// One more than is shown tells whether there are older ones.
	params := object{"sessionKey": v.text("key"), "limit": v.number("offset") + pageSize + 1}
	traces := call[struct{ Traces []trace.Trace }](v, "traces.list", params).Traces
	return tracesView(v, v.frame("Traces", "traces", 0), pageOf(v, traces), len(traces) > v.number("offset")+pageSize)
}

func inOrder(t trace.Trace) []*trace.Span {
	return slices.SortedStableFunc(slices.Values(t.Spans), func(a, b *trace.Span) int { return cmp.Compare(a.Start, b.Start) })
}

func usageOf(t trace.Trace) (usage plugin.Usage) {
	for _, span := range t.Spans {
		if span.Kind == trace.Model {
			usage = usage.Plus(span.Usage)
		}
	}
	return usage
}

func tokens(usage plugin.Usage) string {
	return pick(usage.Total() == 0, "", count(usage.Prompt())+" in · "+count(usage.Output)+" out")
}

func micros(n int64) string { return millis(float64(n) / 1000) }

// bar places a span in its trace. The policy allows no styles in a page, and SVG needs none.
func bar(t trace.Trace, span *trace.Span) templ.Attributes {
	whole := float64(max(t.Spans[0].Duration, 1))
	width := min(max(float64(span.Duration)/whole, thinnestBar), 1)
	percent := func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
	return templ.Attributes{"x": percent(min(float64(span.Start)/whole, 1-width)), "width": percent(width), "class": pick(span.Error == "", span.Kind, "failed")}
}
