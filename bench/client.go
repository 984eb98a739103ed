package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/client"
	"github.com/firn-id/firn/internal/testenv/redisenv"
	"github.com/firn-id/firn/internal/testenv/serveenv"
)

func init() { suites["client"] = clientSuite }

const clientGoroutines = 64

// clientSuite sets package client against the usual way to get numbers from a
// server. Both have their default options, and a context that can be cancelled.
func clientSuite(r *run) {
	ctx, server, redis := r.Context(), serveenv.Start(r), redisenv.Start(r, redisenv.Options{})
	c := r.dialClient(server)
	rdb := goredis.NewClient(&goredis.Options{Addr: redis.Addr()})
	r.Cleanup(func() { _ = rdb.Close() })
	redisPid, err := strconv.Atoi(redis.Info("process_id"))
	r.must(err)

	ours := sharedClient{pid: server.Pid(), requests: func() float64 { return r.httpRequests(server) }}
	theirs := sharedClient{pid: redisPid}
	next := func(ids []firn.ID) (err error) {
		ids[0], err = c.Next(ctx)
		return err
	}
	incr := func(ids []firn.ID) error {
		n, err := rdb.Incr(ctx, "counter").Result()
		ids[0] = firn.ID(n)
		return err
	}
	fill := func(ids []firn.ID) error { return c.Fill(ctx, ids) }
	loads := []*sharedLoad{
		r.share(ours, "Next, 64 goroutines", clientGoroutines, 1, next),
		r.share(theirs, "INCR, 64 goroutines", clientGoroutines, 1, incr),
		r.share(ours, "Next, 1 goroutine", 1, 1, next),
		r.share(theirs, "INCR, 1 goroutine", 1, 1, incr),
		r.share(ours, "Fill of 1,000, 1 goroutine", 1, batchSize, fill),
		r.share(ours, "Fill of 1,000, 64 goroutines", clientGoroutines, batchSize, fill),
	}
	var contenders []*contender
	for _, l := range loads {
		contenders = append(contenders, &l.contender)
	}
	r.race(contenders...)
	r.faster("client.Next against go-redis INCR", contenders[0], contenders[1], 4)
	for _, l := range loads {
		r.note(l.name, fmt.Sprintf("%.0f IDs/s, p99 %s a call, %.1f calls and %s of server CPU a request",
			1e9/l.ns, nanos(median(l.p99)), median(l.merged), nanos(median(l.cpu))))
	}
}

func (r *run) dialClient(server *serveenv.Server) *client.IDs {
	c, err := client.Dial(r.Context(), []string{server.Addr("http")}, client.Options{})
	r.must(err)
	r.Cleanup(func() { _ = c.Close() })
	return c
}

var requestsLine = regexp.MustCompile(`(?m)^firn_requests_total\{protocol="http"\} (.+)$`)

// httpRequests returns how many the server has had.
func (r *run) httpRequests(server *serveenv.Server) float64 {
	page, err := scrape(r.Context(), server.Addr("http"))
	r.must(err)
	match := requestsLine.FindSubmatch(page)
	if match == nil {
		r.Fatal("the metrics have no count of requests")
	}
	count, err := strconv.ParseFloat(string(match[1]), 64)
	r.must(err)
	return count
}

func scrape(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	return io.ReadAll(response.Body)
}

// sharedClient is the server of a client that many goroutines call.
type sharedClient struct {
	pid      int
	requests func() float64 // so far; nil if each call is one
}

// sharedLoad is a contender whose unit of work is an ID.
type sharedLoad struct {
	contender
	p99, cpu, merged []float64 // of each turn
}

// share returns a contender whose goroutines each fill so many IDs, over and
// over. Each turn checks that none came twice.
func (r *run) share(server sharedClient, name string, goroutines, count int, call func([]firn.ID) error) *sharedLoad {
	l := &sharedLoad{contender: contender{name: name}}
	spin := func(d time.Duration) (latencies []float64, took time.Duration) {
		var stop atomic.Bool
		var wg sync.WaitGroup
		got, times, start := make([]*ledger, goroutines), make([][]float64, goroutines), time.Now()
		for i := range goroutines {
			wg.Go(func() {
				ids, mine, took := make([]firn.ID, count), new(ledger), []float64(nil)
				for last := time.Since(start); !stop.Load(); {
					if err := call(ids); err != nil {
						r.Errorf("%s: %v", name, err)
						break
					}
					now := time.Since(start)
					took, last = append(took, float64(now-last)), now
					for _, id := range ids {
						mine.add(int64(id))
					}
				}
				got[i], times[i] = mine, took
			})
		}
		time.Sleep(d)
		stop.Store(true)
		wg.Wait()
		took = time.Since(start)
		if r.must(new(ledger).merge(got)); r.Failed() {
			r.FailNow()
		}
		return slices.Concat(times...), took
	}
	l.sample = func() float64 {
		spin(warmUp)
		var before float64
		if server.requests != nil {
			before = server.requests()
		}
		cpuBefore := r.processCPU(server.pid)
		latencies, took := spin(serverTurn)
		cpu, calls := r.processCPU(server.pid)-cpuBefore, float64(len(latencies))
		requests := calls
		if server.requests != nil {
			requests = server.requests() - before
		}
		slices.Sort(latencies)
		l.p99, l.cpu, l.merged = append(l.p99, latencies[len(latencies)*99/100]), append(l.cpu, float64(cpu)/requests), append(l.merged, calls/requests)
		return float64(took) / (calls * float64(count))
	}
	return l
}
