package main

import (
	"context"
	"fmt"
	"log/slog"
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
	gen := r.generator(r.fileStore(), firn.Options{})
	wide := r.generator(r.fileStore(), firn.Options{MaxLanes: 256})

	counts := []int{1, 2, 64}
	var nexts, peers []*contender
	for _, goroutines := range counts {
		nexts, peers = append(nexts, r.nexting(gen, goroutines)), append(peers, r.bwmarrin(goroutines))
	}
	fill, fillWide := r.filling(gen), r.filling(wide)
	limit, others, sony := limit(), otherKinds(), r.sonyflake()
	r.race(slices.Concat(nexts, peers, others, []*contender{fill, fillWide, limit, sony})...)

	for i, goroutines := range counts {
		r.faster(fmt.Sprintf("`Next`, goroutines: %d", goroutines), nexts[i], peers[i], 6)
	}
	allocs := testing.AllocsPerRun(100_000, func() { _, _ = gen.Next(context.Background()) })
	r.report("`Next`, allocations per call", fmt.Sprint(allocs), "0", allocs == 0)
	over := nexts[0].ns / limit.ns
	r.report("`Next` against the limit", fmt.Sprintf("%.2fx its time (%s)", over, nanos(limit.ns)), "at most 1.25x", over <= 1.25)
	slices.SortFunc(others, func(a, b *contender) int { return int(a.ns*100 - b.ns*100) })
	r.faster("`Next` against the fastest other kind of ID", nexts[0], others[0], 2)
	for _, other := range append(others[1:], sony) {
		r.note("`Next` against "+other.name, fmt.Sprintf("%.1fx (%s)", other.ns/nexts[0].ns, nanos(other.ns)))
	}
	r.faster("`Fill` of 1,000", fill, peers[0], 13)
	r.faster("`Fill` of 1,000, 256 lanes", fillWide, peers[0], 100)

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

func (r *run) generator(st store.Store, opts firn.Options) *firn.Generator {
	opts.Logger = slog.New(slog.DiscardHandler)
	gen, err := firn.Open(r.Context(), st, opts)
	r.must(err)
	r.Cleanup(func() { r.must(gen.Close()) })
	return gen
}

// nexting times Next, and holds every ID to the order and the clock as it goes.
func (r *run) nexting(gen *firn.Generator, goroutines int) *contender {
	ctx := r.Context()
	return looping("firn", goroutines, chunk, func() {
		var last firn.ID
		for range chunk {
			id, err := gen.Next(ctx)
			if id <= last {
				r.Errorf("Next gave %d (%v) after %d", id, err, last)
			}
			last = id
		}
		r.checkNotAhead(gen, last)
	})
}

func (r *run) filling(gen *firn.Generator) *contender {
	ctx, ids := r.Context(), make([]firn.ID, chunk)
	return looping("firn", 1, chunk, func() {
		last := ids[chunk-1]
		if err := gen.Fill(ctx, ids); err != nil || ids[0] <= last {
			r.Errorf("Fill gave %d (%v) after %d", ids[0], err, last)
		}
		r.checkNotAhead(gen, ids[chunk-1])
	})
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
	slices.Sort(all)
	if distinct := len(slices.Compact(all)); distinct != len(all) {
		r.Errorf("%d duplicates", len(all)-distinct)
	}
	return len(all)
}

func (r *run) bwmarrin(goroutines int) *contender {
	node, err := snowflake.NewNode(1)
	r.must(err)
	return looping("bwmarrin", goroutines, chunk, func() {
		for range chunk {
			node.Generate()
		}
	})
}

func (r *run) sonyflake() *contender {
	flake, err := sonyflake.New(sonyflake.Settings{MachineID: func() (int, error) { return 1, nil }})
	r.must(err)
	return looping("sonyflake", 1, 1, func() { _, _ = flake.NextID() })
}

// limit is the least that a time-ordered, concurrent generator can do.
func limit() *contender {
	start, counter := time.Now(), new(atomic.Int64)
	return looping("limit", 1, chunk, func() {
		var sum int64
		for range chunk {
			sum += int64(time.Since(start)) + counter.Add(1)
		}
		runtime.KeepAlive(sum)
	})
}

func otherKinds() []*contender {
	return []*contender{
		looping("rs/xid", 1, chunk, func() {
			for range chunk {
				xid.New()
			}
		}),
		looping("oklog/ulid", 1, chunk, func() {
			for range chunk {
				ulid.Make()
			}
		}),
		looping("UUIDv7", 1, chunk, func() {
			for range chunk {
				_, _ = uuid.NewV7()
			}
		}),
	}
}
