package store

import (
	"errors"
	"fmt"
	"regexp"
)

var (
	// ErrPermanent matches an error that waiting will not mend, such as a wrong
	// password, a missing right or a full disk. A generator that is starting
	// gives up on it at once; one that is running keeps trying.
	ErrPermanent = errors.New("the store needs attention")

	// ErrDamaged matches an error about stored data that firn cannot read.
	// Such data is never replaced, since it may stand for live reservations.
	ErrDamaged = Permanent(errors.New("damaged data"))
)

// Permanent returns an error that reads as err does, and also matches
// [ErrPermanent].
func Permanent(err error) error { return &permanentError{err} }

type permanentError struct{ error }

func (e *permanentError) Unwrap() []error { return []error{e.error, ErrPermanent} }

var namespacePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// maxNamespaceBytes keeps a namespace usable as a file name.
const maxNamespaceBytes = 64

// CheckNamespace returns an error unless every back end can hold the name.
func CheckNamespace(name string) error {
	if len(name) > maxNamespaceBytes || !namespacePattern.MatchString(name) {
		return fmt.Errorf("namespace %.80q: use 1 to %d letters, digits, '.', '_' or '-', starting with a letter or a digit",
			name, maxNamespaceBytes)
	}
	return nil
}
