//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/testenv/serveenv"
)

// process is a running binary, which is killed if it outlasts a generous deadline.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout io.ReadCloser
	stderr strings.Builder
}

func startProcess(t *testing.T, binary string, env []string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	p := &process{cmd: exec.CommandContext(ctx, binary, args...)}
	p.cmd.Env, p.cmd.Stderr = append([]string{}, env...), &p.stderr
	var err error
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if p.stdout, err = p.cmd.StdoutPipe(); err != nil {
		t.Fatal(err)
	}
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *process) expectLine(t *testing.T, want string) {
	t.Helper()
	if got, err := bufio.NewReader(p.stdout).ReadString('\n'); got != want {
		t.Errorf("read %q, %v; want %q", got, err, want)
	}
}

func (p *process) signal(t *testing.T, signal os.Signal) {
	t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		t.Error(err)
	}
}

// expectQuietExit fails for a process that a signal killed, whose status is -1.
func (p *process) expectQuietExit(t *testing.T, status int) {
	t.Helper()
	err := p.cmd.Wait()
	if p.cmd.ProcessState.ExitCode() != status || p.stderr.Len() > 0 {
		t.Errorf("ended with %v and %q; want status %d", err, p.stderr.String(), status)
	}
}

func TestBinary(t *testing.T) {
	binary := serveenv.Binary(t)
	flood := func(p *process) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(p.stdin, strings.Repeat(sampleID+"\n", 2000))
		}
	}
	t.Run("typed lines, then Ctrl-C", func(t *testing.T) {
		p := startProcess(t, binary, nil, "inspect")
		for range 2 {
			if _, err := io.WriteString(p.stdin, sampleID+"\n"); err != nil {
				t.Error(err)
			}
			p.expectLine(t, sampleLine)
		}
		p.signal(t, os.Interrupt)
		p.expectQuietExit(t, 130)
	})
	t.Run("SIGTERM on a full pipe", func(t *testing.T) {
		p := startProcess(t, binary, nil, "inspect")
		go flood(p)
		p.expectLine(t, sampleLine)
		p.signal(t, syscall.SIGTERM)
		p.expectQuietExit(t, 143)
	})
	t.Run("closed pipe", func(t *testing.T) {
		p := startProcess(t, binary, nil, "inspect")
		go flood(p)
		p.expectLine(t, sampleLine)
		if err := p.stdout.Close(); err != nil {
			t.Error(err)
		}
		p.expectQuietExit(t, exitOK)
	})
	t.Run("the host's zone changes nothing", func(t *testing.T) {
		for _, zone := range []string{"TZ=UTC", "TZ=Asia/Shanghai"} {
			p := startProcess(t, binary, []string{zone, "FIRN_EPOCH=2016-11-01"}, "inspect", "0")
			p.expectLine(t, "0 layout=custom time=2016-11-01T00:00:00.000Z worker=0 sequence=0\n")
			p.expectQuietExit(t, exitOK)
		}
	})
}
