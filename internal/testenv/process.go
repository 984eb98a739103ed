package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// logTailBytes of a program's output are shown when its test fails.
const logTailBytes = 2000

// Process is a program that a test started. It is killed when the test ends.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start runs cmd. Output that cmd does not direct elsewhere goes to a log.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{cmd: cmd, log: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close() //nolint:errcheck // the child has its own copy
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // the caller can read cmd.ProcessState
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if text := p.Log(); t.Failed() && text != "" {
			t.Logf("%s (pid %d) ended its output with:\n%s", filepath.Base(cmd.Path), cmd.Process.Pid, text[max(0, len(text)-logTailBytes):])
		}
	})
	return p
}

// Signal sends sig to the process, unless it has exited.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill is kill -9, and returns when the process has gone.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// Exited is closed when the process has gone.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Log returns the output so far.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}
