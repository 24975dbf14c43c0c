package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/usage"
)

// manyJobs stores daily jobs, and has a tenth of them come due one after another, and then all at once.
func manyJobs(l *lab) ([]float64, error) {
	g, err := l.emptyGateway()
	if err != nil {
		return nil, err
	}
	addRate, err := ratePerSecond(l.calls, 4, g.addDailyJob)
	if err != nil {
		return nil, err
	}
	due := l.calls / 10
	notice := time.Duration(4*float64(due)/addRate*float64(time.Second)) + l.rest/2
	spread, spreadErr := g.lateness(due, time.Now().Add(notice), 5*time.Millisecond)
	together, togetherErr := g.lateness(due, time.Now().Add(notice), 0)
	if err := errors.Join(spreadErr, togetherErr); err != nil {
		return nil, err
	}
	time.Sleep(2 * l.rest)
	cpu, err := usage.CPUDuring(g.cmd.Process.Pid, func() error { time.Sleep(l.watch); return nil })
	return []float64{spread[due*99/100], together[due-1], cpu * 30 / l.watch.Seconds()}, err
}

func (g *gateway) addDailyJob(i int) error {
	return g.post("/api/cron.add", fmt.Sprintf(`{"name":"job %d","schedule":{"kind":"every","everyMs":86400000},"payload":{"kind":"say","text":"hi"}}`, i), nil, new(any))
}

// lateness moves jobs to slots a step apart, and gives how long after its slot each began, in rising order.
func (g *gateway) lateness(count int, first time.Time, step time.Duration) (millis []float64, err error) {
	var before api.History
	if err := g.post("/api/cron.runs", `{"limit":1}`, nil, &before); err != nil {
		return nil, err
	}
	last := first.Add(time.Duration(count) * step)
	for i := range count {
		slot := first.Add(time.Duration(i) * step).UnixMilli()
		// On a slow machine the slot may have passed, and would be refused.
		slot = max(slot, time.Now().Add(time.Second/2).UnixMilli())
		patch := fmt.Sprintf(`{"id":"job %d","patch":{"schedule":{"kind":"at","at":%q},"enabled":true}}`, i+1, time.UnixMilli(slot).Format(time.RFC3339Nano))
		if err := g.post("/api/cron.update", patch, nil, new(any)); err != nil {
			return nil, err
		}
	}
	time.Sleep(time.Until(last))
	for page := before; page.Total < before.Total+count; time.Sleep(100 * time.Millisecond) {
		if err := g.post("/api/cron.runs", `{"limit":1}`, nil, &page); err != nil {
			return nil, err
		}
	}
	for len(millis) < count {
		var page api.History
		if err := g.post("/api/cron.runs", fmt.Sprintf(`{"offset":%d,"limit":%d}`, len(millis), count-len(millis)), nil, &page); err != nil {
			return nil, err
		}
		for _, entry := range page.Entries {
			if err := expect(entry.Outcome, runner.OK); err != nil {
				return nil, err
			}
			millis = append(millis, float64(entry.RunAt-entry.Slots.Last))
		}
	}
	slices.Sort(millis)
	return millis, nil
}
