package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn/order"
)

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
	gen := open(r, order.Open, r.fileStore(), order.Options{Template: wideTemplate, Zone: "Europe/Warsaw"})
	counts := []int{1, 2}
	var nexts, plains []*contender
	for _, goroutines := range counts {
		nexts, plains = append(nexts, r.ordering(gen, goroutines)), append(plains, r.formatting(gen.Template().Zone(), goroutines))
	}
	fill := r.orderFilling(gen, chunk)
	r.race(slices.Concat(nexts, plains, []*contender{fill})...)
	for i, goroutines := range counts {
		r.faster("`Next`, "+goroutineCount(goroutines), nexts[i], plains[i], 2)
	}
	r.note("`Fill` of 1,000", versus(fill, plains[0]))
	allocs := testing.AllocsPerRun(100_000, func() { _, _ = gen.Next(context.Background()) })
	r.report("Allocations per number", fmt.Sprint(allocs), "at most 1", allocs <= 1)
	checked := len(r.recordOrders(gen, time.Now().Add(r.turn)))
	r.must(gen.Close())

	checked += r.sustainOrders()
	r.report("Numbers recorded under the same loads", fmt.Sprintf("%.1f million", float64(checked)/1e6), "unique, increasing, not ahead", !r.Failed())
}

func (r *run) orderFilling(gen *order.Generator, batch int) *contender {
	fill := fillWork(r, gen.Fill, batch)
	return r.looping("firn", 1, max(batch, chunk), func() { fill() })
}

func (r *run) ordering(gen *order.Generator, goroutines int) *contender {
	ctx := r.Context()
	return r.looping("firn", goroutines, chunk, func() {
		for range chunk {
			if _, err := gen.Next(ctx); err != nil {
				r.Error(err)
			}
		}
	})
}

// formatting is the usual way to make an order number. It has no check digit.
func (r *run) formatting(zone *time.Location, goroutines int) *contender {
	var mu sync.Mutex
	var sequence int
	return r.looping("Format and Sprintf", goroutines, chunk, func() {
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
	gen := open(r, order.Open, r.fileStore(), order.Options{})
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
	r.report("Sustained, default template", fmt.Sprintf("%.1fx one worker's cap (%s a second)", times, amount(times*workerRate)), "13x", times >= 13)
	var thousands []string
	for _, n := range perSecond[:rampSeconds+1] {
		thousands = append(thousands, fmt.Sprint(n/1000))
	}
	r.note("Thousands in each second, from a quiet start", strings.Join(thousands, ", "))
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
	checkDistinct(r, all)
	return all
}
