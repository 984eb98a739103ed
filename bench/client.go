package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"

	goredis "github.com/redis/go-redis/v9"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/client"
	"github.com/firn-id/firn/internal/testenv/serveenv"
)

const clientGoroutines = 64

// clientSuite sets package client against the usual way to get numbers from a
// server. Both have their default options, and a context that can be cancelled.
func clientSuite(r *run) {
	ctx, server := r.Context(), serveenv.Start(r)
	c := r.dialClient(server)
	redisAt, redisPid := r.startRedis()
	rdb := goredis.NewClient(&goredis.Options{Addr: redisAt.address})
	r.Cleanup(func() { _ = rdb.Close() })

	ours := func(name string, goroutines, count int) *serverLoad {
		return r.load(target{
			name: name + ", " + goroutineCount(goroutines), pid: server.Pid(), ids: count, callers: goroutines,
			connect: clientCallers(r, c, count, (*ledger).addIDs),
		})
	}
	theirs := func(goroutines int) *serverLoad {
		return r.load(target{name: "go-redis `INCR`, " + goroutineCount(goroutines), pid: redisPid, ids: 1, callers: goroutines, connect: func() caller {
			return func(got *ledger) error {
				n, err := rdb.Incr(ctx, "counter").Result()
				got.add(n)
				return err
			}
		}})
	}
	next, incr := ours("`Next`", clientGoroutines, 1), theirs(clientGoroutines)
	requests, sample := 0.0, next.sample
	next.sample = func() cost {
		before := r.httpRequests(server)
		turn := sample()
		requests += r.httpRequests(server) - before
		return turn
	}
	r.raceLoads(next, incr, ours("`Next`", 1, 1), theirs(1), ours("`Fill` of 1,000", 1, batchSize), ours("`Fill` of 1,000", clientGoroutines, batchSize))
	r.faster(next.name, &next.contender, &incr.contender, 4)
	r.note("Its calls that share a request", fmt.Sprintf("%.1f", float64(next.calls.Load())/requests))
}

// clientCallers share a client, and each take count values at a time.
func clientCallers[T firn.ID | string](r *run, c *client.Client[T], count int, note func(*ledger, []T) error) func() caller {
	ctx := r.Context()
	return func() caller {
		values := make([]T, count)
		return func(got *ledger) (err error) {
			if count == 1 {
				values[0], err = c.Next(ctx)
			} else {
				err = c.Fill(ctx, values)
			}
			if err != nil {
				return err
			}
			return note(got, values)
		}
	}
}

func (r *run) dialClient(server *serveenv.Server) *client.IDs {
	return open(r, client.Dial, []string{server.Addr("http")}, client.Options{})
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
