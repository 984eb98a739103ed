package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/firn-id/firn/internal/testenv/serveenv"
)

// processor returns the name of the machine's, and how many cores it has.
func processor() string {
	name := "Unnamed processor"
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); match != nil {
		name = string(match[1])
	}
	return fmt.Sprintf("%s, %d cores", name, runtime.NumCPU())
}

// cpuTime returns the processor time that a running process has used.
func (r *run) cpuTime(pid int) time.Duration {
	var used unix.Timespec
	r.must(unix.ClockGettime(int32(^pid<<3|2), &used)) // the clock that clock_getcpuclockid(3) returns
	return time.Duration(used.Nano())
}

// execute runs a command, and returns how long it took and its peak memory.
// The peak in a child's resource usage would include its parent's.
func (r *run) execute(cmd *exec.Cmd) (took time.Duration, mib float64) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	start := time.Now()
	r.must(cmd.Start())
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_, peak, _ := serveenv.ResidentMiB(cmd.Process.Pid) // it may have just exited
			mib = max(mib, peak)
		case err := <-exited:
			if err != nil {
				r.Fatalf("%v: %v\n%s", cmd, err, &stderr)
			}
			return time.Since(start), mib
		}
	}
}

// tool is a run of the command over so many rows, and its peak memory.
type tool struct {
	contender
	rows int
	mib  float64
}

func (t *tool) bytesPerRow() float64 { return t.mib * (1 << 20) / float64(t.rows) }

// tool returns a contender that runs a command, with a file on standard input if one is named.
func (r *run) tool(name string, rows int, stdin string, command ...string) *tool {
	t := &tool{rows: rows}
	t.contender = contender{name: name, sample: func() cost {
		cmd := exec.Command(command[0], command[1:]...)
		if stdin != "" {
			file, err := os.Open(stdin)
			r.must(err)
			defer file.Close()                    //nolint:errcheck // it was only read
			cmd.Stdin = struct{ io.Reader }{file} // so that it is a pipe
		}
		took, mib := r.execute(cmd)
		t.mib = max(t.mib, mib)
		return costOf(took, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), rows)
	}}
	return t
}
