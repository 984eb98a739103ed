package storetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn/store"
)

const (
	// checkTimeout ends a check on a store that hangs, and spares a slow one.
	checkTimeout = 2 * time.Minute
	// maxAttempts bounds the retries after mismatches that may be spurious.
	maxAttempts = 20
)

// fixture is one handle and one namespace. Its methods that return no error
// stop the test on a failure, so only the test's own goroutine calls them.
type fixture struct {
	testing.TB
	ctx       context.Context
	open      func() store.Store
	store     store.Store
	namespace string
}

func newFixture(tb testing.TB, open func() store.Store) *fixture {
	ctx, cancel := context.WithTimeout(tb.Context(), checkTimeout)
	tb.Cleanup(cancel)
	return fixture{TB: tb, ctx: ctx, open: open, namespace: randomNamespace()}.reopened()
}

// reopened returns the same namespace through a new handle.
func (f fixture) reopened() *fixture {
	f.store = f.open()
	f.Cleanup(func() {
		if err := f.store.Close(); err != nil {
			f.Errorf("Close: %v", err)
		}
	})
	return &f
}

// in returns another namespace through the same handle.
func (f fixture) in(namespace string) *fixture {
	f.namespace = namespace
	return &f
}

func (f *fixture) handles(n int) []*fixture {
	all := make([]*fixture, n)
	for i := range all {
		all[i] = f.reopened()
	}
	return all
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatalf("namespace %s: %v", f.namespace, err)
	}
}

func (f *fixture) read(keys ...string) store.Table {
	f.Helper()
	t, err := f.store.Read(f.ctx, f.namespace, keys...)
	f.must(err)
	return t
}

// tryWrite repeats a swap that no rival can spoil until it matches.
func (f *fixture) tryWrite(s store.Swap) (store.Status, error) {
	for range maxAttempts {
		matched, status, err := f.store.Swap(f.ctx, f.namespace, s)
		if matched || err != nil {
			return status, err
		}
	}
	return store.Status{}, fmt.Errorf("a swap with the right expectations never matched: %.300s", fmt.Sprintf("%q", s))
}

func (f *fixture) write(s store.Swap) store.Status {
	f.Helper()
	status, err := f.tryWrite(s)
	f.must(err)
	return status
}

// refuse checks that a swap with a wrong expectation fails and writes nothing.
func (f *fixture) refuse(s store.Swap) store.Status {
	f.Helper()
	before := f.read()
	matched, status, err := f.store.Swap(f.ctx, f.namespace, s)
	f.must(err)
	if matched {
		f.Fatalf("a swap with a wrong expectation matched: %.300s", fmt.Sprintf("%q", s))
	}
	f.expect(before.Header, before.Entries)
	return status
}

// expect checks what a read of the keys, or of the whole table, returns.
func (f *fixture) expect(header string, want entries, keys ...string) {
	f.Helper()
	got := f.read(keys...)
	if got.Header != header {
		f.Fatalf("namespace %s: header = %.100q, want %.100q", f.namespace, got.Header, header)
	}
	if !maps.Equal(got.Entries, want) {
		f.Fatalf("namespace %s: read %d entries, want %d\n got %.500s\nwant %.500s",
			f.namespace, len(got.Entries), len(want), fmt.Sprintf("%q", got.Entries), fmt.Sprintf("%q", want))
	}
}

// together runs n functions at once, and stops the test if any fails.
func (f *fixture) together(n int, run func(i int) error) {
	f.Helper()
	var wg sync.WaitGroup
	start := make(chan struct{})
	errs := make([]error, n)
	for i := range n {
		wg.Go(func() {
			<-start
			errs[i] = run(i)
		})
	}
	close(start)
	wg.Wait()
	f.must(errors.Join(errs...))
}

type entries = map[string]string

// changes turns the entries of from into those of to.
func changes(from, to entries) []store.Change {
	var all []store.Change
	for key, value := range to {
		all = append(all, store.Change{Key: key, Old: from[key], New: value})
	}
	return all
}

func one(key, from, to string) []store.Change {
	return []store.Change{{Key: key, Old: from, New: to}}
}
