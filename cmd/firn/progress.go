package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

const (
	// progressDelay keeps short runs quiet.
	progressDelay = time.Second
	progressEvery = 200 * time.Millisecond
	// progressWidth covers the longest text of a progress line.
	progressWidth = 32
)

// progress shows how much of the input has been read. The zero value shows nothing.
type progress struct {
	dst        io.Writer
	read, size int64 // size is 0 for a pipe
	next       time.Time
	shown      bool
}

// newProgress shows progress only if standard error is a terminal.
func newProgress(std *streams, size int64) progress {
	if w, ok := std.err.(*interruptibleWriter); !ok || !isTerminal(w.dst) {
		return progress{}
	}
	return progress{dst: std.err, size: size, next: time.Now().Add(progressDelay)}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// yieldTo hides the progress if results are about to scroll past on a terminal.
func (p *progress) yieldTo(out *output) {
	if isTerminal(out.dst.dst) {
		p.clear()
		p.dst = nil
	}
}

func (p *progress) add(n int) {
	if p.read += int64(n); p.dst == nil || time.Now().Before(p.next) {
		return
	}
	text := fmt.Sprintf("%sread %d MB", prefix, p.read/1e6)
	if p.size > 0 {
		text += fmt.Sprintf(" (%d%%)", min(100*p.read/p.size, 100))
	}
	// The cursor goes back to the start, so that a message takes the line's place.
	fmt.Fprintf(p.dst, "%-*s\r", progressWidth, text)
	p.next, p.shown = time.Now().Add(progressEvery), true
}

func (p *progress) clear() {
	if p.shown {
		fmt.Fprint(p.dst, strings.Repeat(" ", progressWidth)+"\r")
		p.shown = false
	}
}
