package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/firn-id/firn/internal/testenv/redisenv"
	"github.com/firn-id/firn/internal/testenv/serveenv"
)

func init() { suites["resp"] = respSuite }

const pipelineDepth = 16

func respSuite(r *run) {
	server := serveenv.Start(r, "--resp", serveenv.AnyPort)
	firn := func(name, request, header string, ids int) *serverLoad {
		return r.load(target{name: name, pid: server.Pid(), ids: ids, connect: r.bulkCallers(server.Addr("resp"), request, header, ids)})
	}
	redis := redisenv.Start(r, redisenv.Options{})
	redisPid, err := strconv.Atoi(redis.Info("process_id"))
	r.must(err)
	incr := func(name string, depth int) *serverLoad {
		// Callers share one counter, so its values would fill the ledger with runs of one.
		return r.load(target{name: name, pid: redisPid, ids: depth, constant: true, connect: r.incrCallers(redis.Addr(), depth)})
	}

	get := respCommand("GET", "default")
	one, redisOne := firn("firn, GET", get, "", 1), incr("Redis, INCR", 1)
	piped, redisPiped := firn("firn, 16 GETs", strings.Repeat(get, pipelineDepth), "", pipelineDepth), incr("Redis, 16 INCRs", pipelineDepth)
	batches := firn("firn, batches of 1,000", respCommand("FIRN.NEXT", "default", strconv.Itoa(batchSize)), fmt.Sprintf("*%d\r\n", batchSize), batchSize)
	katsubushi := r.katsubushi()
	r.raceLoads(one, redisOne, piped, redisPiped, batches, katsubushi)

	r.faster("Redis protocol, one GET", &one.contender, &redisOne.contender, 0.9)
	r.faster("Redis protocol, pipelined by 16", &piped.contender, &redisPiped.contender, 1)
	r.batchTarget("Redis protocol, batches of 1,000", batches, katsubushi)
	r.memoryTarget(server)
}

func respCommand(words ...string) string {
	frame := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		frame = fmt.Appendf(frame, "$%d\r\n%s\r\n", len(word), word)
	}
	return string(frame)
}

// bulkCallers send request, and read header and then count IDs as bulk strings.
func (r *run) bulkCallers(address, request, header string, count int) func() caller {
	const before, after = "$19\r\n", "\r\n"
	const stride = len(before) + idDigits + len(after)
	frame, start := []byte(request), []byte(header+before)
	return func() caller {
		conn, reply := r.dial(address), make([]byte, len(header)+count*stride)
		return func(got *ledger) error {
			if _, err := conn.Write(frame); err != nil {
				return err
			}
			n, err := io.ReadAtLeast(conn, reply, len(start))
			if err != nil || !bytes.HasPrefix(reply, start) {
				return fmt.Errorf("unexpected reply %.200q: %w", reply[:n], err)
			}
			if _, err := io.ReadFull(conn, reply[n:]); err != nil {
				return err
			}
			return got.addDecimals(reply[len(start):], stride, count)
		}
	}
}

// incrCallers send so many INCRs at once, and count the integer replies.
func (r *run) incrCallers(address string, depth int) func() caller {
	frame := []byte(strings.Repeat(respCommand("INCR", "default"), depth))
	return func() caller {
		conn := r.dial(address)
		lines := bufio.NewReader(conn)
		return func(got *ledger) error {
			if _, err := conn.Write(frame); err != nil {
				return err
			}
			for range depth {
				if line, err := lines.ReadSlice('\n'); err != nil || line[0] != ':' {
					return fmt.Errorf("unexpected reply %q: %w", line, err)
				}
				got.count++
			}
			return nil
		}
	}
}
