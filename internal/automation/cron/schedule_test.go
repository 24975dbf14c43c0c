package cron

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func slotsFrom(t *testing.T, expr, zoneName, from string, count int) (shown []string) {
	t.Helper()
	zone, _ := LoadZone(zoneName)
	now, _ := time.ParseInLocation(time.DateTime, from+":00", zone)
	schedule, err := Schedule{Kind: KindCron, Expr: expr, Zone: zoneName}.Settle(now, "UTC")
	if err != nil {
		t.Fatal(err)
	}
	for _, slot := range schedule.upcoming(now, count) {
		shown = append(shown, slot.In(zone).Format("01-02 15:04-0700"))
	}
	return shown
}

func TestClockChanges_C3(t *testing.T) {
	for _, c := range [][4]string{
		{"0 9 * * *", "America/New_York", "2027-03-13 00:00", "03-13 09:00-0500, 03-14 09:00-0400"},
		{"0 9 * * *", "America/New_York", "2027-11-06 00:00", "11-06 09:00-0400, 11-07 09:00-0500"},
		{"30 2 * * *", "America/New_York", "2027-03-14 00:00", "03-14 03:00-0400, 03-15 02:30-0400"},
		{"30 1 * * *", "America/New_York", "2027-11-07 00:00", "11-07 01:30-0400, 11-08 01:30-0500"},
		{"0 * * * *", "America/New_York", "2027-11-07 00:30", "11-07 01:00-0400, 11-07 01:00-0500, 11-07 02:00-0500"},
		{"30 * * * *", "America/New_York", "2027-03-14 01:00", "03-14 01:30-0500, 03-14 03:30-0400"},
		{"0 2,3 * * *", "Europe/Berlin", "2027-03-28 00:00", "03-28 03:00+0200, 03-29 02:00+0200"},
		{"0 30 2 * * *", "Europe/Berlin", "2027-10-31 00:00", "10-31 02:30+0200, 11-01 02:30+0100"},
		{"15 2 * * *", "Australia/Lord_Howe", "2027-10-03 00:00", "10-03 02:30+1100, 10-04 02:15+1100"},
		{"45 1 * * *", "Australia/Lord_Howe", "2027-04-04 00:00", "04-04 01:45+1100, 04-05 01:45+1030"},
		{"@daily", "America/Santiago", "2027-09-04 12:00", "09-05 01:00-0300, 09-06 00:00-0300"},
		{"30 23 * * *", "America/Santiago", "2027-04-03 12:00", "04-03 23:30-0300, 04-04 23:30-0400"},
		{"0 9 * * *", "Pacific/Apia", "2011-12-29 12:00", "12-31 00:00+1400, 12-31 09:00+1400"},
		{"0 * * * *", "Europe/London", "2040-12-31 23:30", "01-01 00:00+0000, 01-01 01:00+0000"},

		{"0 0 13 * FRI", "UTC", "2027-01-07 00:00", "01-08 00:00+0000, 01-13 00:00+0000"},
		{"0 0 * * 7", "UTC", "2027-01-07 00:00", "01-10 00:00+0000"},
		{"0 0 L * *", "UTC", "2028-02-01 00:00", "02-29 00:00+0000"},
		{"0 0 29 2 *", "UTC", "2096-03-01 00:00", "02-29 00:00+0000"},
	} {
		want := strings.Split(c[3], ", ")
		if got := slotsFrom(t, c[0], c[1], c[2], len(want)); !slices.Equal(got, want) {
			t.Errorf("%s in %s from %s: got %q, want %q", c[0], c[1], c[2], got, want)
		}
	}
}

// The reference watches a zone's clock minute by minute around one of its changes.
func TestSlotsAgreeWithWatchingTheClock_C3(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone, _ := LoadZone(rapid.SampledFrom([]string{
			"America/New_York", "Europe/Berlin", "Europe/Dublin", "Australia/Lord_Howe", "America/Santiago", "America/Havana", "Pacific/Chatham", "Antarctica/Troll",
		}).Draw(t, "zone"))
		_, change := time.Date(rapid.IntRange(2024, 2045).Draw(t, "year"), rapid.SampledFrom([]time.Month{2, 7}).Draw(t, "month"), 1, 0, 0, 0, 0, zone).ZoneBounds()
		minute, hour := rapid.IntRange(0, 59).Draw(t, "minute"), rapid.SampledFrom([]int{-1, 0, 1, 2, 3, 9, 23}).Draw(t, "hour")
		from := change.Add(-time.Duration(rapid.IntRange(1, 1500).Draw(t, "minutes before")) * time.Minute)

		reading := func(moment time.Time) time.Time { return moment.Add(offsetAt(moment)).UTC() }
		var want []int64
		for now, reached := from.Add(time.Minute), reading(from); len(want) < 4; now = now.Add(time.Minute) {
			due := hour < 0 && now.Minute() == minute
			for ; reached.Before(reading(now)); reached = reached.Add(time.Minute) {
				next := reached.Add(time.Minute)
				due = due || next.Hour() == hour && next.Minute() == minute
			}
			if due {
				want = append(want, now.Unix())
			}
		}
		schedule := Schedule{Kind: KindCron, Zone: zone.String(), Expr: strings.Replace(fmt.Sprint(minute, " ", hour, " * * *"), "-1", "*", 1)}
		for i, slot := range schedule.upcoming(from, len(want)) {
			if slot.Unix() != want[i] {
				t.Fatalf("%s: slot %d is %s, not %s", schedule, i, slot.In(zone), time.Unix(want[i], 0).In(zone))
			}
		}
	})
}

func TestOneShotsAreReadInTheirZone(t *testing.T) {
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	for written, want := range map[string]string{
		"+20m": "2027-01-04T12:20", "1d 2h": "2027-01-05T14:00", " 2027-07-01 09:30 ": "2027-07-01T07:30", "2027-07-01t09:30:00z": "2027-07-01T09:30",
		"2027-07-01T09:30-04:00": "2027-07-01T13:30", "2027-03-28 02:30": "2027-03-28T01:00", "2027-10-31 02:30": "2027-10-31T00:30",
	} {
		if got, err := (Schedule{Kind: "At", At: written}).Settle(now, "Europe/Berlin"); err != nil || got.At != want+":00.000Z" {
			t.Errorf("%q: got %s and %v, want %s", written, got.At, err, want)
		}
	}
}

func FuzzSchedule(f *testing.F) {
	for _, seed := range []string{"0 9 * * 1-5", "*/7 1 2 L 2 *", "TZ=UTC", "@every 1s", "0 0 31 4 *", "0 0 * * 5#5", ", * * * *", "2031-05-17 09:30", "65535d"} {
		f.Add(seed, "Europe/Oslo")
	}
	now := time.Date(2027, 3, 28, 0, 30, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, written, zone string) {
		for _, kind := range []string{KindCron, KindAt} {
			schedule, err := Schedule{Kind: kind, Expr: written, At: written, Zone: zone}.Settle(now, "UTC")
			if slots := schedule.upcoming(now, 3); err == nil && (len(slots) == 0 || !slots[0].After(now) || !slices.IsSortedFunc(slots, time.Time.Compare)) {
				t.Fatalf("%s gives %v", schedule, slots)
			}
		}
	})
}
