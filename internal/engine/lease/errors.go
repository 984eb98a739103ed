package lease

import (
	"errors"
	"fmt"
	"time"
)

// The kinds of the typed errors below, for errors.Is.
var (
	ErrStore        = errors.New("firn: store error")
	ErrMismatch     = errors.New("firn: the namespace is set up differently")
	ErrClockSkew    = errors.New("firn: the clock is too far from the store's")
	ErrNoFreeWorker = errors.New("firn: no free worker")
)

// StoreError is a call to the store that failed, or data in it that firn cannot use.
type StoreError struct {
	Store string // its name, without a password
	Err   error
}

func (e *StoreError) Error() string { return fmt.Sprintf("store %s: %v", e.Store, e.Err) }

// Unwrap returns the cause and [ErrStore].
func (e *StoreError) Unwrap() []error { return []error{e.Err, ErrStore} }

// MismatchError is a layout, a template or settings other than the namespace's.
type MismatchError struct {
	Namespace     string
	Stored, Given string
	Settings      bool // only the settings differ, and those can be updated
}

func (e *MismatchError) Error() string {
	remedy := "that never changes, so give the same or use another namespace"
	if e.Settings {
		remedy = "give the same, or change the namespace's with `firn init --update`"
	}
	return fmt.Sprintf("namespace %q has %s, but this node has %s: %s", e.Namespace, e.Stored, e.Given, remedy)
}

// Unwrap returns [ErrMismatch].
func (e *MismatchError) Unwrap() error { return ErrMismatch }

// SkewError is a clock further from the store's than the namespace allows.
type SkewError struct {
	Host, Store time.Time
	MaxSkew     time.Duration
}

func (e *SkewError) Error() string {
	return fmt.Sprintf("this host's clock reads %s and the store's %s, more than max-skew (%v) apart: synchronize both with NTP",
		formatTime(e.Host), formatTime(e.Store), e.MaxSkew)
}

// Unwrap returns [ErrClockSkew].
func (e *SkewError) Unwrap() error { return ErrClockSkew }

// NoFreeWorkerError says which worker frees first, when none is free.
type NoFreeWorkerError struct {
	Namespace string
	Workers   int // how many this node may claim
	Worker    int64
	Holder    string    // empty if the worker is closed after a first start or a loss
	Released  bool      // the holder is done with it, but has used its ticks up to FreeAt
	FreeAt    time.Time // unless its holder renews or releases it
}

func (e *NoFreeWorkerError) Error() string {
	switch {
	case e.Workers == 0:
		return fmt.Sprintf("no free worker: namespace %q excludes every worker that this node may claim: allow it others", e.Namespace)
	case e.Holder == "":
		return fmt.Sprintf("namespace %q is new, or its store lost data, so worker %d stays closed until %s, when any forgotten reservation has ended",
			e.Namespace, e.Worker, formatTime(e.FreeAt))
	case e.Released:
		return fmt.Sprintf("no free worker in namespace %q until %s, when the last tick that %q used on worker %d ends",
			e.Namespace, formatTime(e.FreeAt), e.Holder, e.Worker)
	}
	return fmt.Sprintf("no free worker among the %d that this node may claim in namespace %q: worker %d is held by %q, and frees first, at %s unless it is renewed; stop a holder or allow more workers",
		e.Workers, e.Namespace, e.Worker, e.Holder, formatTime(e.FreeAt))
}

// Unwrap returns [ErrNoFreeWorker].
func (e *NoFreeWorkerError) Unwrap() error { return ErrNoFreeWorker }

// Trouble that a later round is likely to clear.
var (
	ErrUnsureClock = errors.New("this host's clock cannot be shown to be within max-skew of the store's: it has just stepped, or the store's replies take too long")
	errRepairing   = errors.New("the namespace's table is new or was lost, and is being set up")
	ErrContended   = errors.New("the namespace's table keeps changing before this node's writes reach it")
)
