package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bwmarrin/snowflake"
	"github.com/google/uuid"
	"github.com/oklog/ulid/v2"
	"github.com/rs/xid"
	"github.com/sony/sonyflake/v2"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/file"
)

// chunk is how many IDs one call of a contender's work makes.
const chunk = 1000

func librarySuite(r *run) {
	gen := open(r, firn.Open, r.fileStore(), firn.Options{})
	wide := open(r, firn.Open, r.fileStore(), firn.Options{MaxLanes: 256})

	counts := []int{1, 2, 64}
	var nexts, peers []*contender
	for _, goroutines := range counts {
		nexts, peers = append(nexts, r.nexting(gen, goroutines)), append(peers, r.bwmarrin(goroutines))
	}
	fill, fillWide := r.filling(gen, chunk), r.filling(wide, chunk)
	limit, others, sony := r.limit(), r.otherKinds(), r.sonyflake()
	r.race(slices.Concat(nexts, peers, others, []*contender{fill, fillWide, limit, sony})...)

	for i, goroutines := range counts {
		r.faster("`Next`, "+goroutineCount(goroutines), nexts[i], peers[i], 6)
	}
	allocs := testing.AllocsPerRun(100_000, func() { _, _ = gen.Next(context.Background()) })
	r.report("`Next`, allocations per call", fmt.Sprint(allocs), "0", allocs == 0)
	over := nexts[0].ns / limit.ns
	r.report("`Next` against the limit: a clock read and an atomic add", fmt.Sprintf("%.2fx its time (%s)", over, nanos(limit.ns)), "at most 1.25x", over <= 1.25)
	slices.SortFunc(others, func(a, b *contender) int { return cmp.Compare(a.ns, b.ns) })
	r.faster("`Next` against the fastest other kind of ID", nexts[0], others[0], 2)
	for _, other := range append(others[1:], sony) {
		r.note("`Next` against another peer", versus(nexts[0], other))
	}
	r.faster("`Fill` of 1,000", fill, peers[0], 13)
	r.faster("`Fill` of 1,000, 256 lanes", fillWide, peers[0], 100)

	if r.chart != "" {
		bars := []bar{firnBar("firn Fill, 1,000 a call", fill), firnBar("firn Next", nexts[0]), limitBar("The limit, one a call", limit)}
		for _, peer := range append(others, peers[0], sony) {
			bars = append(bars, peerBar(peer))
		}
		r.drawChart(bars)
	}

	checked := 0
	for _, goroutines := range counts {
		checked += r.checkUnique(gen, goroutines, 1)
	}
	checked += r.checkUnique(gen, 2, chunk) + r.checkUnique(wide, 2, chunk)
	r.report("IDs recorded under the same loads", fmt.Sprintf("%d million", checked/1e6), "unique, increasing, not ahead", !r.Failed())

	r.must(gen.Close())
	r.must(wide.Close())
	r.idle()
}

func (r *run) fileStore() store.Store {
	st, err := file.Open(r.TempDir())
	r.must(err)
	r.Cleanup(func() { r.must(st.Close()) })
	return st
}

func goroutineCount(n int) string {
	if n == 1 {
		return "1 goroutine"
	}
	return fmt.Sprintf("%d goroutines", n)
}

func (r *run) nexting(gen *firn.Generator, goroutines int) *contender {
	return r.looping("firn", goroutines, chunk, r.nextChunk(gen))
}

// nextChunk returns work that calls Next, and holds the IDs to the order and the clock.
func (r *run) nextChunk(gen *firn.Generator) func() {
	ctx := r.Context()
	return func() {
		var last firn.ID
		for range chunk {
			id, err := gen.Next(ctx)
			if id <= last {
				r.Errorf("Next gave %d (%v) after %d", id, err, last)
			}
			last = id
		}
		r.checkNotAhead(gen, last)
	}
}

func (r *run) filling(gen *firn.Generator, batch int) *contender {
	return r.looping("firn", 1, max(batch, chunk), r.fillChunk(gen, batch))
}

// fillChunk is [run.nextChunk] for Fill.
func (r *run) fillChunk(gen *firn.Generator, batch int) func() {
	fill := fillWork(r, gen.Fill, batch)
	return func() { r.checkNotAhead(gen, fill()) }
}

// fillWork returns work that takes a chunk of values in batches, or one batch if
// that is more. It holds them to the order, and returns the last.
func fillWork[T cmp.Ordered](r *run, fill func(context.Context, []T) error, batch int) func() T {
	ctx, values := r.Context(), make([]T, batch)
	return func() T {
		for range max(1, chunk/batch) {
			last := values[batch-1]
			if err := fill(ctx, values); err != nil || values[0] <= last {
				r.Errorf("Fill gave %v (%v) after %v", values[0], err, last)
			}
		}
		return values[batch-1]
	}
}

func (r *run) checkNotAhead(gen *firn.Generator, id firn.ID) {
	if parts, err := gen.Layout().Decode(id); err != nil || parts.Time.After(time.Now()) {
		r.Errorf("%d is from %v (%v), which is yet to come", id, parts.Time, err)
	}
}

// checkUnique records IDs at full speed, and returns how many it compared.
// Keeping them would slow the timed turns, so this is a turn of its own.
func (r *run) checkUnique(gen *firn.Generator, goroutines, batch int) int {
	ctx, all := r.Context(), make([]firn.ID, 64*200*chunk)
	var wg sync.WaitGroup
	for mine := range slices.Chunk(all, len(all)/goroutines) {
		wg.Go(func() {
			for ids := range slices.Chunk(mine, chunk) {
				var err error
				if batch > 1 {
					err = gen.Fill(ctx, ids)
				}
				for i := 0; batch == 1 && i < len(ids) && err == nil; i++ {
					ids[i], err = gen.Next(ctx)
				}
				if err != nil {
					r.Error(err)
					return
				}
				r.checkNotAhead(gen, ids[len(ids)-1])
			}
			if !slices.IsSorted(mine) {
				r.Error("one caller's IDs do not increase")
			}
		})
	}
	wg.Wait()
	checkDistinct(r, all)
	return len(all)
}

// checkDistinct sorts values, and fails if any is there twice.
func checkDistinct[T cmp.Ordered](r *run, values []T) {
	slices.Sort(values)
	for i := 1; i < len(values); i++ {
		if values[i] == values[i-1] {
			r.Fatalf("%v came twice", values[i])
		}
	}
}

func (r *run) bwmarrin(goroutines int) *contender {
	node, err := snowflake.NewNode(1)
	r.must(err)
	return r.looping("bwmarrin/snowflake", goroutines, chunk, func() {
		for range chunk {
			node.Generate()
		}
	})
}

func (r *run) sonyflake() *contender {
	flake, err := sonyflake.New(sonyflake.Settings{MachineID: func() (int, error) { return 1, nil }})
	r.must(err)
	return r.looping("sony/sonyflake", 1, 1, func() { _, _ = flake.NextID() })
}

// limit is the least that a time-ordered, concurrent generator can do.
func (r *run) limit() *contender {
	start, counter := time.Now(), new(atomic.Int64)
	return r.looping("limit", 1, chunk, func() {
		var sum int64
		for range chunk {
			sum += int64(time.Since(start)) + counter.Add(1)
		}
		runtime.KeepAlive(sum)
	})
}

func (r *run) otherKinds() []*contender {
	return []*contender{
		r.looping("rs/xid", 1, chunk, func() {
			for range chunk {
				xid.New()
			}
		}),
		r.looping("oklog/ulid", 1, chunk, func() {
			for range chunk {
				ulid.Make()
			}
		}),
		r.looping("google/uuid v7", 1, chunk, func() {
			for range chunk {
				_, _ = uuid.NewV7()
			}
		}),
	}
}
