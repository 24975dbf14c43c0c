package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chela-gateway/chela/internal/text"
)

// sentence gives one of the gateway's messages a capital and a full stop, unless it starts with a name or a key.
func sentence(message string) string {
	first, _, _ := strings.Cut(message, " ")
	if first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == "" {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	if strings.TrimRight(message, ".!?\n") == message && message != "" {
		message += "."
	}
	return message
}

func count[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// figure is a count for a column, where zero would be noise.
func figure[N int | int64](n N) string {
	if n == 0 {
		return "–"
	}
	return count(n)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

func mebibytes(n float64) string {
	if n == 0 {
		return "–"
	}
	return fmt.Sprintf("%.1f MiB", n)
}

func elapsed(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1 ms"
	case d < 10*time.Millisecond:
		return humanize.FtoaWithDigits(d.Seconds()*1000, 1) + " ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return text.ShortDuration(d.Round(time.Second))
}

func millis[N int64 | float64](n N) string {
	return elapsed(time.Duration(float64(n) * float64(time.Millisecond)))
}

func toJSON(value any) string {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // What is shown came from JSON.
	return strings.TrimSpace(encoded.String())
}

// indented lays JSON out, and leaves anything else as it is.
func indented(data string) string {
	var laidOut bytes.Buffer
	if json.Indent(&laidOut, []byte(data), "", "  ") != nil {
		return data
	}
	return laidOut.String()
}

// tone is the colour of a status, whichever part it is of.
func tone(status string) string {
	switch status {
	case "loaded", "ok", "ready", "current", "approved", "connected":
		return "good"
	case "pending", "waiting", "warn", "warning", "unready", "outdated", "interrupted", "changed", "connecting":
		return "warn"
	case "failed", "fail", "error", "critical", "denial", "unauthorized":
		return "bad"
	case "running":
		return "busy"
	}
	return "idle"
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
