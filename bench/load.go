package main

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn/internal/testenv/serveenv"
)

const (
	callers   = 50
	batchSize = 1000
)

// A caller makes one call, and notes the IDs in the reply.
type caller func(got *ledger) error

// A target is a server, and how to call it.
type target struct {
	name     string
	pid      int
	ids      int           // in each reply
	callers  int           // zero means 50
	connect  func() caller // called once for each of them
	constant bool          // its IDs repeat, as a bare handler's do
}

// A serverLoad is a contender whose callers keep a server busy. Its unit of work
// is an ID, and its processor time the server's.
type serverLoad struct {
	contender
	ids   int       // in each reply
	p99   []float64 // of each turn, in nanoseconds a call
	calls atomic.Int64
}

// load returns a contender for [run.race]. Each turn checks that every reply had
// all its IDs, and that none came twice in any turn.
func (r *run) load(t target) *serverLoad {
	l := &serverLoad{contender: contender{name: t.name}, ids: t.ids}
	var clients []caller
	var seen ledger
	l.sample = func() cost {
		for len(clients) < cmp.Or(t.callers, callers) { // no sooner, as a server hangs up on silent ones
			clients = append(clients, t.connect())
		}
		var timing, stop atomic.Bool
		var wg sync.WaitGroup
		ledgers, latencies := make([]*ledger, len(clients)), make([][]float64, len(clients))
		for i, call := range clients {
			wg.Go(func() {
				got, took := new(ledger), []float64(nil)
				for start := time.Now(); !stop.Load(); l.calls.Add(1) {
					before := got.count
					if err := call(got); err != nil || got.count-before != t.ids {
						r.Errorf("%s: %d of %d IDs: %v", t.name, got.count-before, t.ids, err)
						break
					}
					since := time.Since(start)
					if start = start.Add(since); timing.Load() {
						took = append(took, float64(since))
					}
				}
				ledgers[i], latencies[i] = got, took
			})
		}
		time.Sleep(warmUp)
		timing.Store(true)
		turn := r.watch(r.turn, t.pid, &l.calls, t.ids)
		stop.Store(true)
		wg.Wait()

		all := slices.Concat(latencies...)
		if r.Failed() || len(all) == 0 {
			r.Fatalf("%s: the turn failed, after %d calls", t.name, len(all))
		}
		if !t.constant {
			r.must(seen.merge(ledgers))
		}
		slices.Sort(all)
		l.p99 = append(l.p99, all[len(all)*99/100])
		return turn
	}
	return l
}

// raceLoads is [run.race], and gives the details of each load in a table.
func (r *run) raceLoads(loads ...*serverLoad) {
	var contenders []*contender
	for _, l := range loads {
		contenders = append(contenders, &l.contender)
	}
	r.race(contenders...)
	for _, l := range loads {
		r.row([]string{"Load", "Calls a second", "IDs a second", "p99 of a call", "Server CPU a call"},
			l.name, amount(1e9/l.ns/float64(l.ids)), amount(1e9/l.ns), nanos(median(l.p99)), nanos(l.cpu*float64(l.ids)))
	}
}

// batchTarget reports a load of batches against katsubushi's, and against the
// 4.096 million IDs a second that cap any server with one worker.
func (r *run) batchTarget(work string, ours, katsubushi *serverLoad) {
	ratio, ofCap := katsubushi.ns/ours.ns, 1e9/ours.ns/4.096e6
	r.report(work, fmt.Sprintf("%sx as fast as katsubushi; %sx one worker's cap", figure(ratio), figure(ofCap)), "4x, or else 3x the cap", ratio >= 4 || ofCap >= 3)
}

// memoryTarget reports the peak memory of a server that has been under load.
func (r *run) memoryTarget(s *serveenv.Server) {
	mib := s.PeakMiB()
	r.report("The server's peak memory", fmt.Sprintf("%.1f MiB", mib), "under 50 MiB", mib < 50)
}

// An endpoint is where a server listens.
type endpoint struct {
	address string
	tls     *tls.Config // nil for none
}

// dial returns a connection that is closed when the suite ends.
func (r *run) dial(at endpoint) net.Conn {
	conn, err := net.Dial("tcp", at.address)
	r.must(err)
	r.Cleanup(func() { _ = conn.Close() })
	if at.tls != nil {
		secure := tls.Client(conn, at.tls)
		r.must(secure.Handshake())
		return secure
	}
	return conn
}

// A request is what a caller asks for, on any protocol.
type request struct {
	count     int
	namespace string // empty means the default one
	tagged    bool   // it gives the tag "line" the value 4
	spelling         // of the values in a reply of text
}
