package httpapi

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/usage"
)

const mebibyte = 1 << 20

// An exposition is Prometheus's text format. Its client library would add megabytes to every plugin's process.
type exposition struct{ io.Writer }

// series has a metric's values by their labels, as [labels] writes them.
type series map[string]float64

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// labels takes names and values in turn.
func labels(pairs ...string) string {
	var written []string
	for pair := range slices.Chunk(pairs, 2) {
		written = append(written, pair[0]+`="`+labelEscaper.Replace(strings.ToValidUTF8(pair[1], ""))+`"`)
	}
	return "{" + strings.Join(written, ",") + "}"
}

func (e exposition) metric(name, help string, values series) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	for _, labelled := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(e, "%s%s %g\n", name, labelled, values[labelled])
	}
}

// A family is the three counters of some meters. Those with the same labels add up.
type family struct{ calls, errors, seconds series }

func newFamily() family { return family{series{}, series{}, series{}} }

func (f family) add(labelled string, reading usage.Reading) family {
	f.calls[labelled] += float64(reading.Calls)
	f.errors[labelled] += float64(reading.Errors)
	f.seconds[labelled] += reading.TotalMS / 1000
	return f
}

func (e exposition) family(prefix, what string, f family) {
	e.metric(prefix+"_calls_total", what+".", f.calls)
	e.metric(prefix+"_errors_total", what+" that failed.", f.errors)
	e.metric(prefix+"_seconds_total", "Time spent in "+strings.ToLower(what)+".", f.seconds)
}

func (a *API) metrics(w http.ResponseWriter, r *http.Request) {
	var body strings.Builder
	out := exposition{&body}
	a.pluginMetrics(r, out)

	hooks := newFamily()
	for _, tally := range a.Host.Hooks(r.Context()) {
		hooks.add(labels("plugin", tally.Plugin, "event", string(tally.Event)), tally.Reading)
	}
	out.family("chela_hook", "Runs of hooks", hooks)

	turns, tokens := a.Sessions.Usage()
	out.family("chela_turn", "Turns", newFamily().add("", turns))
	out.metric("chela_model_tokens_total", "Tokens that turns have used.", series{
		labels("kind", "input"): float64(tokens.Input), labels("kind", "output"): float64(tokens.Output),
		labels("kind", "cache_read"): float64(tokens.CacheRead), labels("kind", "cache_write"): float64(tokens.CacheWrite),
	})

	out.metric("process_start_time_seconds", "When the gateway started, in Unix time.", series{"": float64(a.Started.Unix())})
	out.metric("go_goroutines", "Goroutines in the gateway.", series{"": float64(runtime.NumGoroutine())})
	if now, err := usage.Snapshot(os.Getpid()); err == nil {
		out.metric("process_open_fds", "Open descriptors of the gateway.", series{"": float64(now.Descriptors)})
		out.metric("chela_processes", "The gateway and all that it has started.", series{"": float64(now.Processes)})
		out.metric("chela_memory_bytes", "Proportional set size of the gateway and all that it has started.", series{"": now.MemoryMiB * mebibyte})
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = io.WriteString(w, a.Table.Redactor.Text(body.String())) // The client may have gone.
}

func (a *API) pluginMetrics(r *http.Request, out exposition) {
	statuses, calls, memory := series{}, newFamily(), series{}
	for _, summary := range a.Host.Summaries(r.Context()) {
		statuses[labels("plugin", summary.ID, "status", string(summary.Status))] = 1
	}
	for id, used := range a.Host.Usages() {
		calls.add(labels("plugin", id), used.Reading)
		memory[labels("plugin", id)] = used.MemoryMiB * mebibyte
	}
	out.metric("chela_plugin_status", "Each plugin's status, as a label.", statuses)
	out.family("chela_plugin", "Calls to tools and commands", calls)
	out.metric("chela_plugin_memory_bytes", "Proportional set size of a plugin's processes.", memory)
}
