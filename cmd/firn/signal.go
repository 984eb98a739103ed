package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// signalError is the cause of a context that a signal ended.
type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return e.signal.String() }

// signalContext ends at the first Ctrl-C or SIGTERM, so that a command returns
// through its defers. A second signal kills the process.
func signalContext() context.Context {
	// A write to a closed pipe now returns an error instead of killing the process.
	signal.Ignore(syscall.SIGPIPE)

	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		received := <-signals
		signal.Stop(signals)
		cancel(signalError{received.(syscall.Signal)})
	}()
	return ctx
}
