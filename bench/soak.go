package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/client"
	"github.com/firn-id/firn/internal/testenv/serveenv"
)

const (
	// soakSamples of the resident size are taken, whatever the length.
	soakSamples = 200
	// flatMiB allows for when the collector ran. A leak of a byte a request is more.
	flatMiB = 2

	soakConfig = `namespaces:
  default:
  tagged: {layout: "time:41,tag.line:5,worker:5,sequence:12", epoch: 2026-01-01}
  orders: {template: default}
`
)

// soakSuite holds one server under mixed load, and watches its memory.
func soakSuite(r *run) {
	server := serveenv.Start(r, "--config", serveenv.WriteFile(r, soakConfig), "--resp", serveenv.AnyPort)
	mix := r.soakMix(server)
	var calls, ids atomic.Int64
	var stop atomic.Bool
	var wg sync.WaitGroup
	for i := range callers {
		call := mix[i%len(mix)]()
		wg.Go(func() {
			for n := 0; !stop.Load(); n++ {
				count, err := call(n)
				if err != nil {
					r.Errorf("caller %d: %v", i, err)
					return
				}
				calls.Add(1)
				ids.Add(int64(count))
			}
		})
	}
	defer wg.Wait()
	defer stop.Store(true)
	var resident []float64
	for len(resident) < soakSamples && !r.Failed() {
		time.Sleep(r.soak / soakSamples)
		now, _, err := serveenv.ResidentMiB(server.Pid())
		r.must(err)
		resident = append(resident, now)
	}
	if r.Failed() {
		return
	}
	var quarters []float64
	for quarter := range slices.Chunk(resident, soakSamples/4) {
		quarters = append(quarters, median(quarter))
	}
	growth := quarters[3] - quarters[1] // the first quarter warms up
	r.note(fmt.Sprintf("%d callers for %v", callers, r.soak), fmt.Sprintf("%d calls, %d IDs, none failed", calls.Load(), ids.Load()))
	r.memoryTarget(server)
	r.report("Growth from the second quarter to the last", fmt.Sprintf("%+.1f MiB (medians %.1f)", growth, quarters), fmt.Sprintf("under %d MiB", flatMiB), growth < flatMiB)
}

// A soakCaller makes its nth call, and returns how many IDs it got.
type soakCaller func(n int) (int, error)

// soakMix returns the makers of each kind of caller. No two share a connection.
func (r *run) soakMix(server *serveenv.Server) []func() soakCaller {
	ctx, servers := context.Background(), []string{server.Addr("http")}
	fill := func(count int) func() soakCaller {
		return func() soakCaller {
			c, ids := r.dialClient(server), make([]firn.ID, count)
			return func(int) (int, error) { return count, c.Fill(ctx, ids) }
		}
	}
	orders := func() soakCaller {
		c, numbers := open(r, client.DialOrders, servers, client.Options{}), make([]string, 10)
		return func(int) (int, error) { return len(numbers), c.Fill(ctx, numbers) }
	}
	redis := func() soakCaller {
		rdb := goredis.NewClient(&goredis.Options{Addr: server.Addr("resp")})
		r.Cleanup(func() { _ = rdb.Close() })
		return func(int) (int, error) { return 1, rdb.Get(ctx, firn.DefaultNamespace).Err() }
	}
	// A visitor connects for one call. Its pause keeps it from using up the ports.
	visitor := func() soakCaller {
		return func(n int) (int, error) {
			time.Sleep(50 * time.Millisecond)
			if n%20 == 0 {
				_, err := scrape(ctx, servers[0])
				return 0, err
			}
			c, err := client.Dial(ctx, servers, client.Options{Namespace: "tagged", Tags: firn.Values{"line": int64(n % 32)}})
			if err != nil {
				return 0, err
			}
			defer c.Close() //nolint:errcheck // it never fails
			ids := make([]firn.ID, 1+n*997%10_000)
			return len(ids), c.Fill(ctx, ids)
		}
	}
	return []func() soakCaller{fill(1), fill(batchSize), redis, orders, fill(1), fill(batchSize), redis, fill(16), fill(1), visitor}
}
