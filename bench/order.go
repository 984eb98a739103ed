package main

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn/order"
)

func init() { suites["order"] = orderSuite }

const (
	// wideTemplate is the default one with more numbers a second than a host can make.
	wideTemplate = "N{time:yyyyMMddHHmmss}{worker:2}{sequence:8}{check}"

	// workerRate is one worker's numbers a second with the default template.
	workerRate = 10_000
	// rampSeconds lets lanes double four times, once a tick, before the count starts.
	rampSeconds    = 6
	countedSeconds = 5
)

func orderSuite(r *run) {
	gen := r.orderGenerator(order.Options{Template: wideTemplate, Zone: "Europe/Warsaw"})
	counts := []int{1, 2}
	var nexts, plains []*contender
	for _, goroutines := range counts {
		nexts, plains = append(nexts, r.ordering(gen, goroutines)), append(plains, formatting(gen.Template().Zone(), goroutines))
	}
	numbers := make([]string, chunk)
	fill := looping("firn", 1, chunk, func() {
		if err := gen.Fill(r.Context(), numbers); err != nil {
			r.Error(err)
		}
	})
	r.race(slices.Concat(nexts, plains, []*contender{fill})...)
	for i, goroutines := range counts {
		r.faster(fmt.Sprintf("An order number, goroutines: %d", goroutines), nexts[i], plains[i], 2)
	}
	r.note("`Fill` of 1,000", fmt.Sprintf("%.1fx (%s)", plains[0].ns/fill.ns, nanos(fill.ns)))
	allocs := testing.AllocsPerRun(100_000, func() { _, _ = gen.Next(context.Background()) })
	r.report("Allocations per number", fmt.Sprint(allocs), "at most 1", allocs <= 1)
	checked := len(r.recordOrders(gen, time.Now().Add(turn)))
	r.must(gen.Close())

	checked += r.sustainOrders()
	r.report("Numbers recorded under the same loads", fmt.Sprintf("%.1f million", float64(checked)/1e6), "unique, increasing, not ahead", !r.Failed())
}

func (r *run) orderGenerator(opts order.Options) *order.Generator {
	opts.Logger = slog.New(slog.DiscardHandler)
	gen, err := order.Open(r.Context(), r.fileStore(), opts)
	r.must(err)
	r.Cleanup(func() { r.must(gen.Close()) })
	return gen
}

func (r *run) ordering(gen *order.Generator, goroutines int) *contender {
	ctx := r.Context()
	return looping("firn", goroutines, chunk, func() {
		for range chunk {
			if _, err := gen.Next(ctx); err != nil {
				r.Error(err)
			}
		}
	})
}

// formatting is the usual way to make an order number. It has no check digit.
func formatting(zone *time.Location, goroutines int) *contender {
	var mu sync.Mutex
	var sequence int
	return looping("Format and Sprintf", goroutines, chunk, func() {
		for range chunk {
			mu.Lock()
			sequence = (sequence + 1) % 1e8
			number := fmt.Sprintf("N%s%02d%08d", time.Now().In(zone).Format("20060102150405"), 7, sequence)
			mu.Unlock()
			runtime.KeepAlive(number)
		}
	})
}

// sustainOrders counts a default generator's numbers by the second that they
// show, and returns how many it took.
func (r *run) sustainOrders() int {
	gen := r.orderGenerator(order.Options{})
	start := time.Now().Truncate(time.Second)
	perSecond := make([]int, rampSeconds+countedSeconds)
	numbers := r.recordOrders(gen, start.Add(time.Duration(len(perSecond))*time.Second))
	for _, number := range numbers {
		parts, err := gen.Template().Parse(number)
		r.must(err)
		if second := int(parts.Time.Sub(start) / time.Second); second < len(perSecond) {
			perSecond[second]++
		}
	}
	sum := 0
	for _, n := range perSecond[rampSeconds:] {
		sum += n
	}
	times := float64(sum) / countedSeconds / workerRate
	r.report("Sustained, default template", fmt.Sprintf("%.1fx (%d a second)", times, sum/countedSeconds), "13x one worker", times >= 13)
	r.note("Each second, from a quiet start", fmt.Sprint(perSecond))
	return len(numbers)
}

// recordOrders has two callers take numbers until a time, and checks them.
func (r *run) recordOrders(gen *order.Generator, until time.Time) []string {
	var taken [2][]string
	var wg sync.WaitGroup
	for i := range taken {
		wg.Go(func() {
			for now := time.Now(); now.Before(until); {
				number, err := gen.Next(r.Context())
				now, taken[i] = time.Now(), append(taken[i], number)
				if parts, _ := gen.Template().Parse(number); err != nil || parts.Time.After(now) {
					r.Errorf("Next gave %q (%v) at %v", number, err, now)
					return
				}
			}
			if !slices.IsSorted(taken[i]) {
				r.Error("one caller's numbers do not increase")
			}
		})
	}
	wg.Wait()
	all := slices.Concat(taken[:]...)
	slices.Sort(all)
	if distinct := len(slices.Compact(slices.Clone(all))); distinct != len(all) {
		r.Errorf("%d duplicates", len(all)-distinct)
	}
	return all
}
