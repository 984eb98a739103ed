package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"

	"github.com/firn-id/firn/internal/testenv"
	"github.com/firn-id/firn/internal/testenv/redisenv"
	"github.com/firn-id/firn/internal/testenv/serveenv"
)

// peerVariable has this program serve as the peer that it names.
const peerVariable = "FIRN_BENCH_PEER"

var peers = map[string]func(net.Listener) error{
	"net/http":   serveBareHTTP,
	"grpc-go":    serveBareGRPC,
	"katsubushi": serveKatsubushi,
}

// serveIfPeer never returns in a process that [run.startPeer] started.
func serveIfPeer() {
	serve := peers[os.Getenv(peerVariable)]
	if serve == nil {
		return
	}
	l, err := net.FileListener(os.NewFile(3, "listener"))
	if err == nil {
		err = serve(l)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// startRedis runs the peer that hands out numbers with INCR.
func (r *run) startRedis() (at endpoint, pid int) {
	redis := redisenv.Start(r, redisenv.Options{})
	pid, err := strconv.Atoi(redis.Info("process_id"))
	r.must(err)
	return endpoint{address: redis.Addr()}, pid
}

// startPeer runs a peer on loopback, in a process of its own as firn has.
func (r *run) startPeer(name string) (at endpoint, pid int) {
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
	return endpoint{address: l.Addr().String()}, cmd.Process.Pid
}
