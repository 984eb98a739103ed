// Package dbtest has the checks that the tests of the SQL stores share. Every
// password in those tests has "hunter2" in it.
package dbtest

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/testenv"
	"github.com/firn-id/firn/store"
)

// Namespace is the one that all checks use.
const Namespace = "test"

// patience ends a call that hangs, and spares a slow one.
const patience = time.Minute

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// Read returns the whole table.
func Read(t *testing.T, s store.Store) store.Table {
	t.Helper()
	table, err := s.Read(patient(t), Namespace)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// Recover returns the whole table, once the store can be read again.
func Recover(t *testing.T, s store.Store) (table store.Table) {
	t.Helper()
	testenv.Eventually(t, "the store to recover", func() (err error) {
		if table, err = s.Read(patient(t), Namespace); errors.Is(err, store.ErrPermanent) {
			t.Fatalf("a permanent error on the way: %v", err)
		}
		return err
	})
	return table
}

// Write replaces the header with a new one.
func Write(t *testing.T, s store.Store) store.Status {
	t.Helper()
	matched, status, err := s.Swap(patient(t), Namespace, store.Swap{Header: Read(t, s).Header, NewHeader: rand.Text()})
	if !matched || err != nil {
		t.Fatalf("Swap = %v, %v", matched, err)
	}
	return status
}

// WantPermanent checks that a write fails for good, with an error that has says in it.
func WantPermanent(t *testing.T, s store.Store, says string) {
	t.Helper()
	wantError(t, s, failedWrite(t, s), true, says)
}

// WantUntrusted is [WantPermanent] for a client's certificate that the server
// refuses. The connection's reset can overtake the alert that says so.
func WantUntrusted(t *testing.T, s store.Store, says string) {
	t.Helper()
	var err error
	for range 20 {
		if err = failedWrite(t, s); err == nil || errors.Is(err, store.ErrPermanent) {
			break
		}
	}
	wantError(t, s, err, true, says)
}

// WantPassing checks that a write and a read both fail for the time being, with
// errors that have says in them.
func WantPassing(t *testing.T, s store.Store, says string) {
	t.Helper()
	wantError(t, s, failedWrite(t, s), false, says)
	_, err := s.Read(patient(t), Namespace)
	wantError(t, s, err, false, says)
}

func failedWrite(t *testing.T, s store.Store) error {
	t.Helper()
	matched, _, err := s.Swap(patient(t), rand.Text(), store.Swap{NewHeader: "h"})
	if matched {
		t.Errorf("a swap matched, with the error %v", err)
	}
	return err
}

func wantError(t *testing.T, s store.Store, err error, permanent bool, says string) {
	t.Helper()
	if err == nil || errors.Is(err, store.ErrPermanent) != permanent {
		t.Fatalf("got the error %v, want one with permanent = %v", err, permanent)
	}
	if text := s.Info().Name + ": " + err.Error(); !strings.Contains(text, says) || strings.Contains(text, "hunter2") || strings.Contains(text, "\n") {
		t.Errorf("%q should say %q on one line, and no password", text, says)
	}
}

// WantFindings checks all of a store's findings, in order. Each is given by a
// part of its problem, after "severe: " if it is severe.
func WantFindings(t *testing.T, s store.Examiner, want ...string) {
	t.Helper()
	got, err := s.Examine(patient(t), Namespace)
	if err != nil || len(got) != len(want) {
		t.Fatalf("Examine = %+v, %v; want %q", got, err, want)
	}
	for i, f := range got {
		if part, severe := strings.CutPrefix(want[i], "severe: "); f.Severe != severe || !strings.Contains(f.Problem, part) || f.Remedy == "" {
			t.Errorf("found %+v, want %q", f, want[i])
		}
	}
}
