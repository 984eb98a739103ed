package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/firn-id/firn/internal/testenv/serveenv"
)

const pipelineDepth = 16

func respSuite(r *run) {
	server := serveenv.Start(r, "--resp", serveenv.AnyPort)
	at := endpoint{address: server.Addr("resp")}
	firn := func(name string, ids int, connect func() caller) *serverLoad {
		return r.load(target{name: name, pid: server.Pid(), ids: ids, connect: connect})
	}
	redisAt, redisPid := r.startRedis()
	incr := func(name string, depth int) *serverLoad {
		// Callers share one counter, so its values would fill the ledger with runs of one.
		return r.load(target{name: name, pid: redisPid, ids: depth, constant: true, connect: r.incrCallers(redisAt, depth)})
	}

	gets := r.bulkCallers(at, strings.Repeat(respCommand("GET", "default"), pipelineDepth), "", request{count: pipelineDepth})
	one, redisOne := firn("firn, GET", 1, r.respCallers(at, request{count: 1})), incr("Redis, INCR", 1)
	piped, redisPiped := firn("firn, 16 GETs", pipelineDepth, gets), incr("Redis, 16 INCRs", pipelineDepth)
	batches := firn("firn, batches of 1,000", batchSize, r.respCallers(at, request{count: batchSize}))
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

// respCallers use GET where it will do, and otherwise FIRN.NEXT.
func (r *run) respCallers(at endpoint, q request) func() caller {
	namespace := cmp.Or(q.namespace, "default")
	if q.count == 1 && !q.tagged {
		return r.bulkCallers(at, respCommand("GET", namespace), "", q)
	}
	words := []string{"FIRN.NEXT", namespace, strconv.Itoa(q.count)}
	if q.tagged {
		words = append(words, "line", "4")
	}
	return r.bulkCallers(at, respCommand(words...), fmt.Sprintf("*%d\r\n", q.count), q)
}

// bulkCallers send commands, and read header and then the values as bulk strings.
func (r *run) bulkCallers(at endpoint, commands, header string, q request) func() caller {
	before := fmt.Sprintf("$%d\r\n", q.width())
	stride := len(before) + q.width() + len("\r\n")
	frame, start := []byte(commands), []byte(header+before)
	return func() caller {
		conn, reply := r.dial(at), make([]byte, len(header)+q.count*stride)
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
			return got.addTexts(q.spelling, reply[len(start):], stride, q.count)
		}
	}
}

// incrCallers send so many INCRs at once, and count the integer replies.
func (r *run) incrCallers(at endpoint, depth int) func() caller {
	frame := []byte(strings.Repeat(respCommand("INCR", "default"), depth))
	return func() caller {
		conn := r.dial(at)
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
