// Package named checks named values, such as fixed fields and tags, against
// the fields that a layout or a template has.
package named

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/firn-id/firn/internal/quote"
)

var (
	// ErrOutOfRange is matched by every RangeError.
	ErrOutOfRange = errors.New("firn: value out of range")
	// ErrMismatch is matched by the error for a missing or unknown name.
	ErrMismatch = errors.New("firn: wrong fields")
)

// RangeError reports a value that does not fit its field, which holds 0 to Max.
type RangeError struct {
	Field      string
	Value, Max int64
}

func (e *RangeError) Error() string {
	return fmt.Sprintf("firn: %s %d is out of range: use 0 to %d", e.Field, e.Value, e.Max)
}

// Unwrap returns ErrOutOfRange.
func (e *RangeError) Unwrap() error { return ErrOutOfRange }

// Limit is a field that holds 0 to Max.
type Limit struct {
	Name string
	Max  int64
}

// Check returns a *RangeError if the field cannot hold value.
func (l Limit) Check(value int64) error {
	if value < 0 || value > l.Max {
		return &RangeError{Field: l.Name, Value: value, Max: l.Max}
	}
	return nil
}

// Check requires one value in range for each limit, and no others. The noun,
// such as "tag", is what errors call a field. Success allocates nothing.
func Check(noun string, limits []Limit, values map[string]int64) error {
	for _, limit := range limits {
		value, ok := values[limit.Name]
		if !ok {
			// A misspelt name is both unknown and missing, and the first says more.
			if err := checkKnown(noun, limits, values); err != nil {
				return err
			}
			return fmt.Errorf("%w: %s %q has no value: give it one from 0 to %d", ErrMismatch, noun, limit.Name, limit.Max)
		}
		if err := limit.Check(value); err != nil {
			return err
		}
	}
	if len(values) > len(limits) {
		return checkKnown(noun, limits, values)
	}
	return nil
}

func checkKnown(noun string, limits []Limit, values map[string]int64) error {
	known := make([]string, len(limits))
	for i, limit := range limits {
		known[i] = limit.Name
	}
	remedy := "leave it out, as there are none"
	if len(known) > 0 {
		remedy = "use only " + strings.Join(known, ", ")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%w: unknown %s %s: %s", ErrMismatch, noun, quote.Short(name), remedy)
		}
	}
	return nil
}
