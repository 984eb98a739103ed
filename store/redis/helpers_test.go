package redis_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/testenv"
	"github.com/firn-id/firn/internal/testenv/redisenv"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/redis"
)

const (
	ns       = "ns"
	key      = "firn:ns"
	password = "hunter2 @/?#&%"
)

// onBoth runs a test on Redis and on Valkey.
func onBoth(t *testing.T, test func(*testing.T, redisenv.Options)) {
	t.Parallel()
	for name, valkey := range map[string]bool{"Redis": false, "Valkey": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, redisenv.Options{Valkey: valkey})
		})
	}
}

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func open(t *testing.T, url string) *redis.Store {
	t.Helper()
	s := must[*redis.Store](t)(redis.Open(t.Context(), url))
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// read tries until it succeeds, as a generator does.
func read(t *testing.T, s store.Store) (table store.Table) {
	t.Helper()
	testenv.Eventually(t, "a read", func() (err error) {
		table, err = s.Read(t.Context(), ns)
		if errors.Is(err, store.ErrPermanent) {
			t.Fatal(err)
		}
		return err
	})
	return table
}

func setHeader(t *testing.T, s store.Store, header string) store.Status {
	t.Helper()
	matched, status, err := s.Swap(t.Context(), ns, store.Swap{Header: read(t, s).Header, NewHeader: header})
	if !matched || err != nil {
		t.Fatalf("Swap = %v, %v", matched, err)
	}
	return status
}

func readErr(ctx context.Context, s store.Store) error {
	_, err := s.Read(ctx, ns)
	return err
}

// swapErr tries to replace the header, and fails the test on a match with an error.
func swapErr(t *testing.T, s store.Store, header string) error {
	t.Helper()
	matched, _, err := s.Swap(t.Context(), ns, store.Swap{Header: header, NewHeader: "new"})
	if matched && err != nil {
		t.Errorf("a match came with the error %v", err)
	}
	return err
}

const permanent, passing = true, false

func wantError(t *testing.T, err error, isPermanent bool, says ...string) {
	t.Helper()
	if err == nil || errors.Is(err, store.ErrPermanent) != isPermanent {
		t.Fatalf("got %v, want an error with permanent = %v that says %q", err, isPermanent, says)
	}
	for _, text := range says {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q does not say %q", err, text)
		}
	}
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%q holds the password", err)
	}
}

// wantPrompt checks that a call on a store that hangs ends with its context, and
// not with a timeout of the client's, of which the shortest is 3 s.
func wantPrompt(t *testing.T, s store.Store) {
	t.Helper()
	timed, stop := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer stop()
	cancelled, cancel := context.WithCancel(t.Context())
	time.AfterFunc(100*time.Millisecond, cancel)
	for _, ctx := range []context.Context{timed, cancelled} {
		start := time.Now()
		wantError(t, readErr(ctx, s), passing)
		if took := time.Since(start); took > 2500*time.Millisecond {
			t.Errorf("the call took %v", took)
		}
	}
}
