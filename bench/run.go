package main

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// warmUp lets a generator claim its lanes: the targets are for sustained load.
const warmUp = 200 * time.Millisecond

// run is one suite's measurements and report.
type run struct {
	*testing.T
	settings
	tables []*table
}

// cost is the nanoseconds that a unit of work takes, by the clock and on processors.
type cost struct{ ns, cpu float64 }

func costOf(took, cpu time.Duration, units int) cost {
	return cost{float64(took) / float64(units), float64(cpu) / float64(units)}
}

// A contender is something to time.
type contender struct {
	name   string
	sample func() cost // takes one turn
	cost               // the medians, after the race
}

// race has the contenders take turns, so that noise falls on all alike.
func (r *run) race(contenders ...*contender) {
	ns, cpu := make([][]float64, len(contenders)), make([][]float64, len(contenders))
	for range r.rounds {
		for i, c := range contenders {
			turn := c.sample()
			ns[i], cpu[i] = append(ns[i], turn.ns), append(cpu[i], turn.cpu)
		}
	}
	for i, c := range contenders {
		c.cost = cost{median(ns[i]), median(cpu[i])}
	}
}

func median(samples []float64) float64 {
	slices.Sort(samples)
	return (samples[(len(samples)-1)/2] + samples[len(samples)/2]) / 2
}

func (r *run) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// open returns a generator or a client that is closed when the suite ends.
func open[At, Options any, G io.Closer](r *run, with func(context.Context, At, Options) (G, error), at At, opts Options) G {
	r.Helper()
	gen, err := with(r.Context(), at, opts)
	r.must(err)
	r.Cleanup(func() { r.must(gen.Close()) })
	return gen
}

// pace is how long a turn warms up, and how long it is then timed.
type pace struct{ warm, timed time.Duration }

// watch times work that is under way, which counts its calls of so many units
// each. It waits for one call at least. The processor time is that of process pid.
func (r *run) watch(span time.Duration, pid int, calls *atomic.Int64, units int) cost {
	cpu, before, start := r.cpuTime(pid), calls.Load(), time.Now()
	for time.Sleep(span); calls.Load() == before && !r.Failed(); {
		time.Sleep(time.Millisecond)
	}
	done, took := calls.Load()-before, time.Since(start)
	return costOf(took, r.cpuTime(pid)-cpu, int(done)*units)
}

// looping returns a contender whose goroutines each call work over and over. One
// call does so many units, enough to make the cost of the call itself vanish.
func (r *run) looping(name string, goroutines, units int, work func()) *contender {
	return r.loopingAt(pace{warmUp, r.turn}, name, goroutines, units, work)
}

// computing is [run.looping] for work on one goroutine that has no lanes to claim.
func (r *run) computing(name string, units int, work func()) *contender {
	return r.loopingAt(pace{r.turn / 20, r.turn / 2}, name, 1, units, work)
}

func (r *run) loopingAt(p pace, name string, goroutines, units int, work func()) *contender {
	return &contender{name: name, sample: func() cost {
		var calls atomic.Int64
		var stop atomic.Bool
		var wg sync.WaitGroup
		defer wg.Wait()
		defer stop.Store(true)
		for range goroutines {
			wg.Go(func() {
				for !stop.Load() {
					work()
					calls.Add(1)
				}
			})
		}
		time.Sleep(p.warm)
		return r.watch(p.timed, os.Getpid(), &calls, units)
	}}
}

// typical returns a contender whose turn is the median of so many tries.
func typical(name string, tries int, try func() time.Duration) *contender {
	return &contender{name: name, sample: func() cost {
		samples := make([]float64, tries)
		for i := range samples {
			samples[i] = float64(try())
		}
		return cost{ns: median(samples)}
	}}
}
