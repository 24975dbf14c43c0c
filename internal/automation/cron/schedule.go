package cron

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Zones must work on a machine that has none.

	"github.com/dustin/go-humanize"
	spec "github.com/netresearch/go-cron"

	"github.com/chela-gateway/chela/internal/text"
)

// The kinds of [Schedule].
const (
	KindAt    = "at"
	KindEvery = "every"
	KindCron  = "cron"
)

const (
	minInterval  = 100 * time.Millisecond
	maxInterval  = 10 * 366 * 24 * time.Hour
	maxExprBytes = 500
	// searchYears spans the longest wait for a 29 February.
	searchYears = 9
	everyHour   = 1<<24 - 1
)

// A Schedule says when a job is due.
type Schedule struct {
	Kind string `json:"kind"`
	// At is a time, with or without an offset, or a duration from now. It is stored in UTC.
	At       string `json:"at,omitempty"`
	EveryMS  int64  `json:"everyMs,omitempty"`
	AnchorMS int64  `json:"anchorMs,omitempty"`
	Expr     string `json:"expr,omitempty"`
	Zone     string `json:"tz,omitempty"`
}

// A Timetable gives the first slot after a moment, or the zero time if there is none.
type Timetable func(after time.Time) time.Time

// Settle checks a schedule as a person wrote it, and pins down all that depends on where and when they did.
func (s Schedule) Settle(now time.Time, defaultZone string) (Schedule, error) {
	settled := Schedule{Kind: strings.ToLower(strings.TrimSpace(s.Kind))}
	zoneName := cmp.Or(strings.TrimSpace(s.Zone), defaultZone)
	zone, err := LoadZone(zoneName)
	if err != nil {
		return s, err
	}
	switch settled.Kind {
	case KindAt:
		at, err := parseMoment(strings.TrimSpace(s.At), now, zone)
		if err != nil {
			return s, err
		}
		if at = at.Truncate(time.Millisecond); !at.After(now) {
			return s, fmt.Errorf("%s is in the past; it is now %s", at.In(zone).Format(wordsLayout), now.In(zone).Format(wordsLayout))
		}
		settled.At, settled.Zone = at.UTC().Format("2006-01-02T15:04:05.000Z"), zoneName
	case KindEvery:
		if s.EveryMS < minInterval.Milliseconds() || s.EveryMS > maxInterval.Milliseconds() {
			return s, fmt.Errorf("an interval must be from %s to 10 years", minInterval)
		}
		if s.AnchorMS < 0 || s.AnchorMS > now.Add(maxInterval).UnixMilli() {
			return s, errors.New("anchorMs must be a time in Unix milliseconds, at most 10 years ahead")
		}
		settled.EveryMS, settled.AnchorMS = s.EveryMS, cmp.Or(s.AnchorMS, now.UnixMilli())
	case KindCron:
		settled.Expr, settled.Zone = text.OneLine(s.Expr), zoneName
	default:
		return s, fmt.Errorf(`a schedule's kind is "cron", "every" or "at", not %.40q`, s.Kind)
	}
	next, err := settled.Timetable()
	if err == nil && next(now).IsZero() {
		err = fmt.Errorf("the schedule %q never comes due: no month has such a day", settled.Expr)
	}
	return settled, err
}

// Timetable reads a schedule that has been settled.
func (s Schedule) Timetable() (Timetable, error) {
	switch s.Kind {
	case KindAt:
		at, err := time.Parse(time.RFC3339, s.At)
		return func(after time.Time) time.Time {
			if at.After(after) {
				return at
			}
			return time.Time{}
		}, err
	case KindEvery:
		return func(after time.Time) time.Time {
			if after.UnixMilli() < s.AnchorMS {
				return time.UnixMilli(s.AnchorMS)
			}
			return time.UnixMilli(s.AnchorMS + ((after.UnixMilli()-s.AnchorMS)/s.EveryMS+1)*s.EveryMS)
		}, nil
	}
	zone, err := LoadZone(s.Zone)
	if err != nil {
		return nil, err
	}
	fields, err := parseExpr(s.Expr)
	if err != nil {
		return nil, fmt.Errorf(`the expression %.100q is not valid: %w; write minute, hour, day, month and weekday, as in "0 9 * * 1-5", with seconds in front if you need them`, s.Expr, err)
	}
	if fields.Hour&everyHour == everyHour {
		return func(after time.Time) time.Time { return nextByElapsedTime(fields, after.In(zone)) }, nil
	}
	return func(after time.Time) time.Time { return nextByClock(fields, after.In(zone)) }, nil
}

// upcoming lists the next slots of a schedule that has been settled.
func (s Schedule) upcoming(after time.Time, count int) (slots []time.Time) {
	next, err := s.Timetable()
	for err == nil && len(slots) < count {
		if after = next(after); after.IsZero() {
			break
		}
		slots = append(slots, after)
	}
	return slots
}

// parseExpr gives fields that work in UTC. Zones are left to this file, as the parser fires twice in a repeated hour.
func parseExpr(expr string) (*spec.SpecSchedule, error) {
	if len(expr) > maxExprBytes {
		return nil, fmt.Errorf("it is over %d bytes", maxExprBytes)
	}
	if strings.Contains(expr, "=") {
		return nil, errors.New("the zone goes beside the expression, in tz")
	}
	parser := spec.MustNewParser(spec.SecondOptional | spec.Minute | spec.Hour | spec.Dom | spec.Month | spec.Dow | spec.Descriptor | spec.DowOrDom | spec.DomL | spec.DowNth)
	parsed, err := parser.WithMaxSearchYears(searchYears).Parse(strings.ToLower(expr))
	if err != nil {
		return nil, err
	}
	fields, ok := parsed.(*spec.SpecSchedule)
	if !ok {
		return nil, errors.New("an interval is a schedule of its own kind, every")
	}
	if fields.Second == 0 || fields.Minute == 0 || fields.Hour == 0 || fields.Month == 0 {
		return nil, errors.New("a field is empty")
	}
	fields.Location = time.UTC
	return fields, nil
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// nextByElapsedTime keeps a job that runs in every hour at its pace while the clocks change.
func nextByElapsedTime(fields *spec.SpecSchedule, after time.Time) time.Time {
	for period := after; ; {
		offset := offsetAt(period)
		reading := fields.Next(after.Add(offset).UTC())
		if reading.IsZero() {
			return reading
		}
		_, end := period.ZoneBounds()
		if !end.IsZero() && !end.After(period) {
			end = end.Add(24 * time.Hour) // ZoneBounds ends a far leap year a day early.
		}
		if end.IsZero() || reading.Add(-offset).Before(end) {
			return reading.Add(-offset)
		}
		period, after = end, end.Add(-time.Nanosecond)
	}
}

// nextByClock fires once for each reading of the clock, even one that is skipped or shown twice.
func nextByClock(fields *spec.SpecSchedule, after time.Time) time.Time {
	reading := after.Add(offsetAt(after)).UTC()
	for {
		if reading = fields.Next(reading); reading.IsZero() {
			return reading
		}
		if slot := firstReached(reading, after.Location()); slot.After(after) {
			return slot
		}
	}
}

// firstReached is when a zone's clocks first show a reading, or jump past it.
func firstReached(reading time.Time, zone *time.Location) time.Time {
	const overAnyOffset = 26 * time.Hour
	var moment time.Time
	for _, side := range []time.Duration{-overAnyOffset, overAnyOffset} {
		offset := offsetAt(reading.Add(side).In(zone))
		if moment = reading.Add(-offset).In(zone); offsetAt(moment) == offset {
			return moment
		}
	}
	_, jump := moment.ZoneBounds()
	return jump
}

func parseMoment(written string, now time.Time, zone *time.Location) (time.Time, error) {
	if wait, err := text.Duration(strings.TrimPrefix(written, "+")); err == nil {
		return now.Add(wait), nil
	}
	stamp := strings.Replace(strings.ToUpper(written), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if at, err := time.Parse(layout, stamp); err == nil {
			return at, nil
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if reading, err := time.Parse(layout, stamp); err == nil {
			return firstReached(reading, zone), nil
		}
	}
	return time.Time{}, fmt.Errorf(`%.60q is not a time; write it as in "2031-05-17 09:30", with an offset or without, or as a wait such as "20m"`, written)
}

// LoadZone finds an IANA zone.
func LoadZone(name string) (*time.Location, error) {
	if zone, known := zones.Load(name); known {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" || path.Clean(name) != name {
		return nil, fmt.Errorf(`there is no time zone %.60q; use an IANA name in its own letter case, such as "Europe/Oslo" or "UTC"`, name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// zones spares each slot the reading of a file.
var zones sync.Map

// localZone names this machine's zone, or UTC where the system gives it no IANA name.
func localZone() string {
	link, _ := os.Readlink("/etc/localtime")
	name := strings.TrimPrefix(cmp.Or(os.Getenv("TZ"), link), ":")
	if _, below, isPath := strings.Cut(name, "zoneinfo/"); isPath {
		name = below
	}
	if _, err := LoadZone(name); err != nil {
		return "UTC"
	}
	return name
}

func (s Schedule) String() string {
	switch s.Kind {
	case KindAt:
		return "once, at " + strings.Replace(s.At, ".000Z", "Z", 1)
	case KindEvery:
		return "every " + text.ShortDuration(time.Duration(s.EveryMS)*time.Millisecond)
	}
	return s.Expr + " in " + s.Zone
}

const wordsLayout = "Mon 2 Jan 2006 15:04:05 MST"

// Words says when a slot is, by the schedule's own clock.
func (s Schedule) Words(slot, now time.Time) string {
	zone, err := LoadZone(s.Zone)
	if err != nil {
		zone = time.Local
	}
	if wait := slot.Sub(now); wait > time.Minute {
		now = slot.Add(-wait.Round(time.Minute))
	}
	return strings.Replace(slot.In(zone).Format(wordsLayout), ":00 ", " ", 1) + " (" + humanize.RelTime(slot, now, "ago", "from now") + ")"
}
