package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// A contestant is a product in one setting, and what has been measured of it.
type contestant struct {
	*lab
	name        string
	experiments []experiment
	// samples holds each run's value, by the title of its row.
	samples map[string][]float64
	// took is how long each experiment last took.
	took     map[string]time.Duration
	failures []error
}

func measure(ctx context.Context, o options, size scale, out, progress io.Writer) error {
	deadline := time.Now().Add(o.budget)
	field, version, err := enter(ctx, o, size)
	for _, c := range field {
		defer c.close()
	}
	if err != nil {
		return err
	}
	if o.soak > 0 {
		return runSoak(field[0].lab, o.soak, out, progress)
	}
	// Rounds take the contestants in turn, so that a busy minute does not fall on one of them alone.
	// The rows that are compared come first, should time be short.
	for round := 1; round <= o.runs; round++ {
		for _, compared := range []bool{true, false} {
			for _, c := range field {
				c.runRound(round, compared, deadline, progress)
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	report{ours: field[0], theirs: field[1:], version: version, fullScale: size == full}.print(out)
	for _, c := range field {
		err = errors.Join(err, errors.Join(c.failures...))
	}
	return err
}

// enter makes Chela's contestant, and then those of OpenClaw, whose version it also gives.
func enter(ctx context.Context, o options, size scale) (field []*contestant, version string, err error) {
	chosen, err := choose(o)
	add := func(name string, size scale, p product, experiments []experiment) {
		l, labErr := newLab(ctx, size, p, o)
		if err = errors.Join(err, labErr); labErr == nil {
			field = append(field, &contestant{lab: l, name: name, experiments: experiments, samples: map[string][]float64{}, took: map[string]time.Duration{}})
		}
	}
	if add("Chela", size, chela{}, chosen); o.openClaw == "" || err != nil {
		return field, "", err
	}
	stock, version, err := findOpenClaw(o.openClaw)
	lean := stock
	lean.lean = true
	compared := slices.DeleteFunc(slices.Clone(chosen), func(e experiment) bool { return !e.rows[0].compared() })
	add("lean", size.forOpenClaw(), lean, compared)
	// With the published plugins a start is very slow, and stock only adds its own plugins to lean's memory.
	add("stock", size.forOpenClaw(), stock, slices.DeleteFunc(slices.Clone(compared), func(e experiment) bool { return e.name == publishedExperiment }))
	return field, version, err
}

// runRound does nothing if there is no time for it. An experiment that fails is left out from then on, and the rest go on.
func (c *contestant) runRound(round int, compared bool, deadline time.Time, progress io.Writer) {
	due := slices.DeleteFunc(slices.Clone(c.experiments), func(e experiment) bool {
		return e.rows[0].compared() != compared || round > 1 && (c.samples[e.rows[0].title] == nil || c.keepsGateway && e.rows[0].once)
	})
	end := time.Now()
	for _, e := range due {
		end = end.Add(c.took[e.name])
	}
	if round > 1 && end.After(deadline) {
		return
	}
	defer c.stopGateway()
	for _, e := range due {
		if c.ctx.Err() != nil {
			return
		}
		began := time.Now()
		values, err := e.run(c.lab)
		c.took[e.name] = time.Since(began)
		fmt.Fprintf(progress, "round %d, %s, %s, in %.1f s: %.4g\n", round, c.name, e.name, c.took[e.name].Seconds(), values)
		if err != nil {
			c.failures = append(c.failures, fmt.Errorf("%s, %s: %w", c.name, e.name, err))
			fmt.Fprintf(progress, "It failed: %v\n%s\n", err, c.stopGateway())
		} else if !c.keepsGateway {
			c.stopGateway()
		}
		for i, r := range e.rows {
			if err != nil {
				delete(c.samples, r.title)
			} else {
				c.samples[r.title] = append(c.samples[r.title], values[i])
			}
		}
	}
}
