package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn/internal/testenv"
	"github.com/firn-id/firn/internal/testenv/serveenv"
)

const (
	callers   = 50
	batchSize = 1000
	// serverTurn is long against the 10 ms in which the kernel reports CPU time.
	serverTurn = time.Second
)

// A caller makes one request on a connection of its own, and notes the IDs in the reply.
type caller func(got *ledger) error

// A serverLoad is a contender that has 50 callers keep a server process busy. Its
// unit of work is an ID.
type serverLoad struct {
	contender
	ids      int       // in each reply
	p99, cpu []float64 // of each turn, in nanoseconds a request
}

// A target is a server, and how to call it.
type target struct {
	name     string
	pid      int
	ids      int           // in each reply
	connect  func() caller // called once for each of the callers
	constant bool          // its IDs repeat, as a bare handler's do
}

// load returns a contender for [run.race]. Each turn checks that every reply had
// all its IDs, and that none came twice in any turn.
func (r *run) load(t target) *serverLoad {
	l := &serverLoad{contender: contender{name: t.name}, ids: t.ids}
	var clients []caller
	for range callers {
		clients = append(clients, t.connect())
	}
	var seen ledger
	l.sample = func() float64 {
		var timing, stop atomic.Bool
		var wg sync.WaitGroup
		ledgers, latencies := make([]*ledger, callers), make([][]float64, callers)
		for i, call := range clients {
			wg.Go(func() {
				got, took := new(ledger), make([]float64, 0, 1<<12)
				for start := time.Now(); !stop.Load(); {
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
		cpuBefore, start := r.processCPU(t.pid), time.Now()
		timing.Store(true)
		time.Sleep(serverTurn)
		timing.Store(false)
		took, cpu := time.Since(start), r.processCPU(t.pid)-cpuBefore
		stop.Store(true)
		wg.Wait()

		all := slices.Concat(latencies...)
		if r.Failed() || len(all) == 0 {
			r.Fatalf("%s: the turn failed, after %d requests", t.name, len(all))
		}
		if !t.constant {
			r.must(seen.merge(ledgers))
		}
		slices.Sort(all)
		l.p99, l.cpu = append(l.p99, all[len(all)*99/100]), append(l.cpu, float64(cpu)/float64(len(all)))
		return float64(took) / float64(len(all)*t.ids)
	}
	return l
}

// raceLoads is [run.race], and notes the details of each load.
func (r *run) raceLoads(loads ...*serverLoad) {
	var contenders []*contender
	for _, l := range loads {
		contenders = append(contenders, &l.contender)
	}
	r.race(contenders...)
	for _, l := range loads {
		r.note(l.name, fmt.Sprintf("%.0f requests/s, %.3g million IDs/s, p99 %s, server CPU %s a request",
			1e9/l.ns/float64(l.ids), 1e3/l.ns, nanos(median(l.p99)), nanos(median(l.cpu))))
	}
}

// batchTarget reports a load of batches against katsubushi's, and against the
// 4.096 million IDs a second that cap any server with one worker.
func (r *run) batchTarget(work string, ours, katsubushi *serverLoad) {
	ratio, ofCap := katsubushi.ns/ours.ns, 1e9/ours.ns/4.096e6
	r.report(work, fmt.Sprintf("%.2fx katsubushi; %.2fx its cap", ratio, ofCap), "4x, or else 3x the cap", ratio >= 4 || ofCap >= 3)
}

// memoryTarget reports the peak memory of a server that has been under load.
func (r *run) memoryTarget(s *serveenv.Server) {
	mib := s.PeakMiB()
	r.report("The server's peak memory", fmt.Sprintf("%.1f MiB", mib), "under 50 MiB", mib < 50)
}

// processCPU returns the processor time that a process has used. It needs Linux.
func (r *run) processCPU(pid int) time.Duration {
	const userTime, systemTime, clockTick = 11, 12, 10 * time.Millisecond // fields after the name; see proc(5)
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	r.must(err)
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	user, _ := strconv.Atoi(fields[userTime])
	system, _ := strconv.Atoi(fields[systemTime])
	return time.Duration(user+system) * clockTick
}

// dial returns a connection that is closed when the suite ends.
func (r *run) dial(address string) net.Conn {
	conn, err := net.Dial("tcp", address)
	r.must(err)
	r.Cleanup(func() { _ = conn.Close() })
	return conn
}

// peerVariable has this program serve as the peer that it names.
const peerVariable = "FIRN_BENCH_PEER"

// definePeer is called from init. In a process that [run.startPeer] started
// under that name, it serves on the inherited listener and never returns.
func definePeer(name string, serve func(net.Listener) error) {
	if os.Getenv(peerVariable) != name {
		return
	}
	l, err := net.FileListener(os.NewFile(3, "listener"))
	if err == nil {
		err = serve(l)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// startPeer runs a peer on loopback, in a process of its own as firn has.
func (r *run) startPeer(name string) (address string, pid int) {
	l, err := net.Listen("tcp", serveenv.AnyPort)
	r.must(err)
	defer l.Close() //nolint:errcheck // the peer has its own copy
	file, err := l.(*net.TCPListener).File()
	r.must(err)
	defer file.Close() //nolint:errcheck // likewise
	self, err := os.Executable()
	r.must(err)
	cmd := exec.Command(self)
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), peerVariable+"="+name), []*os.File{file}
	testenv.Start(r, cmd)
	return l.Addr().String(), cmd.Process.Pid
}
