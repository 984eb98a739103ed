package engine

import (
	"errors"
	"fmt"
)

// The errors that the root package documents and exports.
var (
	ErrInvalidOptions = errors.New("firn: invalid options")
	ErrNoReservation  = errors.New("firn: no reservation")
	ErrClockBack      = errors.New("firn: the clock has stepped back")
	ErrLifetime       = errors.New("firn: the time is outside the lifetime of the layout or template")
	ErrAfter          = errors.New("firn: new IDs would not be above the one given")
	ErrClosed         = errors.New("firn: the generator is closed")
)

var errNoStore = fmt.Errorf("%w: the store is nil: open one with package store/file or store/storeurl", ErrInvalidOptions)

// errLapsed is the cause of a wait when nothing is known to be wrong.
var errLapsed = errors.New("the store has not answered in time")
