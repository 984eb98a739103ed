package main

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const (
	// outputBytes is large enough that the cost of each write does not show.
	outputBytes = 256 << 10

	// writeGrace lets a write finish after Ctrl-C, so that the last line is whole.
	// One that takes longer is stuck on a full pipe.
	writeGrace = 500 * time.Millisecond
)

var errClosedPipe = errors.New("standard output was closed")

// streams are a command's standard streams. No use of out, err or an input
// blocks for long once the command's context has ended.
type streams struct {
	in  io.Reader
	out *output
	err io.Writer // unbuffered, and safe for concurrent use
}

// output buffers standard output, and run flushes it at the end. Unlike a
// bufio.Writer it never splits a Write: half an ID would pass for another ID.
type output struct {
	dst    interruptibleWriter
	cancel context.CancelCauseFunc
	buf    []byte
	err    error
}

func newOutput(ctx context.Context, cancel context.CancelCauseFunc, dst io.Writer) *output {
	return &output{dst: interruptibleWriter{ctx: ctx, dst: dst}, cancel: cancel}
}

func (o *output) Write(p []byte) (int, error) {
	if o.err != nil {
		return 0, o.err
	}
	o.buf = append(o.buf, p...)
	if len(o.buf) < outputBytes {
		return len(p), nil
	}
	return len(p), o.Flush()
}

// Flush writes what is buffered. A closed pipe ends the command's context.
func (o *output) Flush() error {
	if o.err != nil || len(o.buf) == 0 {
		return o.err
	}
	_, o.err = o.dst.Write(o.buf)
	o.buf = o.buf[:0]
	if isClosedPipe(o.err) {
		o.cancel(errClosedPipe)
	}
	return o.err
}

func isClosedPipe(err error) bool {
	const brokenPipe, noData = syscall.Errno(109), syscall.Errno(232) // Windows's codes
	return errors.Is(err, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(err, brokenPipe) || errors.Is(err, noData))
}

// interruptibleWriter gives up on a blocked write once ctx has ended.
type interruptibleWriter struct {
	ctx context.Context
	dst io.Writer

	mu        sync.Mutex
	buf       []byte // a copy, since an abandoned write outlives its call
	abandoned bool
}

func (w *interruptibleWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.abandoned {
		return 0, context.Cause(w.ctx)
	}
	w.buf = append(w.buf[:0], p...)
	var n int
	var err error
	done := make(chan struct{})
	go func() {
		n, err = w.dst.Write(w.buf)
		close(done)
	}()
	select {
	case <-done:
		return n, err
	case <-w.ctx.Done():
	}
	select {
	case <-done:
		return n, err
	case <-time.After(writeGrace):
		w.abandoned = true
		return 0, context.Cause(w.ctx)
	}
}
