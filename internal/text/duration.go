package text

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Duration reads a length of time above zero, such as "90s", "1h30m" or "2d".
func Duration(written string) (time.Duration, error) {
	rest, total := strings.ToLower(strings.ReplaceAll(written, " ", "")), time.Duration(0)
	if count, after, found := strings.Cut(rest, "d"); found {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			rest, total = cmp.Or(after, "0s"), time.Duration(days)*day
		}
	}
	part, err := time.ParseDuration(rest)
	if err != nil || part < 0 || total+part <= 0 {
		return 0, fmt.Errorf(`%.40q is not a length of time; write it as in "30s", "5m", "1h30m" or "2d"`, written)
	}
	return total + part, nil
}

// ShortDuration writes what [Duration] reads.
func ShortDuration(d time.Duration) string {
	if d >= day && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
