package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// cpuTime returns the processor time that this process has used.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMiB returns a running process's largest resident size, or 0 off Linux.
// The figure in a child's resource usage would include its parent's.
func peakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := peakLine.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kib, _ := strconv.ParseFloat(string(match[1]), 64)
	return kib / 1024
}

// execute runs a command, and returns how long it took and its peak memory.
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
			mib = max(mib, peakMiB(cmd.Process.Pid))
		case err := <-exited:
			if err != nil {
				r.Fatalf("%v: %v\n%s", cmd, err, &stderr)
			}
			return time.Since(start), mib
		}
	}
}
