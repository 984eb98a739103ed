package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"text/tabwriter"
	"time"
)

// run is one suite's measurements and report.
type run struct {
	*testing.T
	rounds int
	rows   [][4]string
}

// A contender is something to time.
type contender struct {
	name   string
	sample func() float64 // takes one turn, and returns nanoseconds per unit of work
	ns     float64        // the median, after the race
}

// race has the contenders take turns, so that noise falls on all alike.
func (r *run) race(contenders ...*contender) {
	samples := make([][]float64, len(contenders))
	for range r.rounds {
		for i, c := range contenders {
			samples[i] = append(samples[i], c.sample())
		}
	}
	for i, c := range contenders {
		c.ns = median(samples[i])
	}
}

func median(samples []float64) float64 {
	slices.Sort(samples)
	return (samples[(len(samples)-1)/2] + samples[len(samples)/2]) / 2
}

// faster reports ours against a target of being so many times as fast as theirs.
func (r *run) faster(work string, ours, theirs *contender, times float64) {
	ratio := theirs.ns / ours.ns
	r.report(work, fmt.Sprintf("%.2fx (%s; %s %s)", ratio, nanos(ours.ns), theirs.name, nanos(theirs.ns)), fmt.Sprintf("%gx", times), ratio >= times)
}

// report adds a row to the suite's table.
func (r *run) report(work, result, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	r.rows = append(r.rows, [4]string{work, result, target, verdict})
}

// note adds a row that has no target.
func (r *run) note(work, result string) { r.rows = append(r.rows, [4]string{work, result}) }

func (r *run) print(name string) {
	fmt.Printf("\n%s\n\n", name)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	for _, row := range slices.Concat([][4]string{{"Work", "Result", "Target", ""}, {"---", "---", "---", "---"}}, r.rows) {
		fmt.Fprintf(w, "| %s\t| %s\t| %s\t| %s\t|\n", row[0], row[1], row[2], row[3])
	}
	r.must(w.Flush())
}

func nanos(ns float64) string {
	switch {
	case ns < 1e3:
		return fmt.Sprintf("%.3g ns", ns)
	case ns < 1e6:
		return fmt.Sprintf("%.3g µs", ns/1e3)
	case ns < 1e9:
		return fmt.Sprintf("%.3g ms", ns/1e6)
	}
	return fmt.Sprintf("%.3g s", ns/1e9)
}

func (r *run) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

const (
	// warmUp lets a generator claim its lanes: the targets are for sustained load.
	warmUp = 200 * time.Millisecond
	turn   = 500 * time.Millisecond
)

// looping returns a contender whose goroutines each call work over and over. One
// call does so many units, enough to make the cost of the call itself vanish.
func looping(name string, goroutines, units int, work func()) *contender {
	return &contender{name: name, sample: func() float64 {
		var calls atomic.Int64
		var stop atomic.Bool
		var wg sync.WaitGroup
		for range goroutines {
			wg.Go(func() {
				for !stop.Load() {
					work()
					calls.Add(1)
				}
			})
		}
		time.Sleep(warmUp)
		before, start := calls.Load(), time.Now()
		time.Sleep(turn)
		done, took := calls.Load()-before, time.Since(start)
		stop.Store(true)
		wg.Wait()
		return float64(took) / float64(done*int64(units))
	}}
}

// buildCommand builds firn, and returns its path.
func (r *run) buildCommand() string {
	path := filepath.Join(r.TempDir(), "firn")
	if out, err := exec.Command("go", "build", "-C", "..", "-o", path, "./cmd/firn").CombinedOutput(); err != nil {
		r.Fatalf("%v\n%s", err, out)
	}
	return path
}
