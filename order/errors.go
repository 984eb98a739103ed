package order

import (
	"fmt"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/quote"
)

// The errors that this package adds to firn's, for [errors.Is].
var (
	// ErrInvalidTemplate is a template or a zone that is refused. It matches
	// [firn.ErrInvalidLayout].
	ErrInvalidTemplate error = &kind{"firn: invalid template", firn.ErrInvalidLayout}
	// ErrInvalidNumber is text that the template does not give. It matches
	// [firn.ErrInvalidID].
	ErrInvalidNumber error = &kind{"firn: invalid order number", firn.ErrInvalidID}
	// ErrMistyped is a number whose check digit is wrong. It matches [ErrInvalidNumber].
	ErrMistyped error = &kind{"firn: mistyped order number", ErrInvalidNumber}
)

// kind is a sentinel that is a case of a wider one.
type kind struct {
	text  string
	wider error
}

func (k *kind) Error() string { return k.text }
func (k *kind) Unwrap() error { return k.wider }

func templateErrorf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalidTemplate, fmt.Sprintf(format, args...))
}

func numberErrorf(number, format string, args ...any) error {
	return fmt.Errorf("%w %s: %s", ErrInvalidNumber, quote.Short(number), fmt.Sprintf(format, args...))
}
