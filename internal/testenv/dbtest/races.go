package dbtest

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/testenv"
	"github.com/firn-id/firn/store"
)

// brief is the deadline of a call that is meant to miss it.
const brief = 100 * time.Millisecond

func claim(header, key string) store.Swap {
	return store.Swap{Header: header, Entries: []store.Change{{Key: key, New: "v"}}}
}

// FirstUse has 50 stores make the table at once, and again after drop.
func FirstUse(t *testing.T, open func() store.Store, drop func()) {
	stores := make([]store.Store, 50)
	for i := range stores {
		stores[i] = open()
	}
	for range 2 {
		var wg sync.WaitGroup
		for _, s := range stores {
			wg.Go(func() {
				if table, err := s.Read(patient(t), Namespace); err != nil || table.Header != "" {
					t.Errorf("read %+v, %v", table, err)
				}
			})
		}
		wg.Wait()
		Write(t, stores[0])
		drop()
	}
}

// Held checks what waits for a swap that is stuck with its locks. The server
// must hold up the writing of the key "held", as waiting reports, until free.
func Held(t *testing.T, s store.Store, header string, waiting func() bool, free func()) {
	held := make(chan bool)
	go func() {
		matched, _, _ := s.Swap(patient(t), Namespace, claim(header, "held"))
		held <- matched
	}()
	testenv.Eventually(t, "the swap to be held up", func() error {
		if !waiting() {
			return errors.New("it is not")
		}
		return nil
	})
	if matched, _, err := s.Swap(patient(t), Namespace, claim(header, "other")); !matched || err != nil {
		t.Errorf("a swap of another entry: %v, %v", matched, err)
	}
	if got := Read(t, s).Entries; len(got) != 1 {
		t.Errorf("read %q while a swap was under way", got)
	}
	ctx, cancel := context.WithTimeout(t.Context(), brief)
	defer cancel()
	if matched, _, err := s.Swap(ctx, Namespace, store.Swap{Header: header, NewHeader: "new"}); matched || errors.Is(err, store.ErrPermanent) {
		t.Errorf("a swap of the header did not wait: %v, %v", matched, err)
	}
	free()
	if !<-held {
		t.Error("the swap that was held up did not match")
	}
}

// Stalled cuts a client off at points all through a swap, leaving its connection
// open. The call must end with its context, and others must be able to write
// the same rows. open returns a store that reaches the server by way of addr.
func Stalled(t *testing.T, server string, open func(addr string) store.Store) {
	const step = 97 // bytes: less than any statement that could take a lock
	other := open(server)
	Write(t, other)
	for cut, done := int64(0), false; !done; cut += step {
		var budget atomic.Int64
		budget.Store(1 << 30)
		addr, spent := meter(t, server, &budget)
		s := open(addr)
		header := Read(t, s).Header

		budget.Store(cut)
		ctx, cancel := context.WithCancel(patient(t))
		go func() {
			select {
			case <-spent:
				cancel()
			case <-ctx.Done():
			}
		}()
		key := strconv.FormatInt(cut, 10)
		done, _, _ = s.Swap(ctx, Namespace, claim(header, key))
		cancel()

		testenv.Eventually(t, "a write past the stalled client", func() error {
			old := Read(t, other).Entries[key]
			matched, _, err := other.Swap(patient(t), Namespace,
				store.Swap{Header: header, NewHeader: rand.Text(), Entries: []store.Change{{Key: key, Old: old, New: "w"}}})
			if err != nil {
				t.Fatalf("with a client cut off after %d bytes: %v", cut, err)
			}
			if !matched {
				return errors.New("no match")
			}
			return nil
		})
		if done && cut == 0 {
			t.Fatal("a swap needed no bytes")
		}
	}
}

// meter carries one connection to server, and stops passing on the client's
// bytes when the budget is spent. The server's side stays open until t ends.
func meter(t *testing.T, server string, budget *atomic.Int64) (addr string, spent <-chan struct{}) {
	listener, err := net.Listen("tcp", testenv.Addr(testenv.FreePort(t)))
	if err != nil {
		t.Fatal(err)
	}
	to, err := net.Dial("tcp", server)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = listener.Close(), to.Close() })
	stopped := make(chan struct{})
	go func() {
		from, err := listener.Accept()
		if err != nil {
			return
		}
		_ = listener.Close()
		defer from.Close() //nolint:errcheck // nobody to tell
		go func() { _, _ = io.Copy(from, to) }()
		buffer := make([]byte, 1<<16)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			left := budget.Add(-int64(n))
			_, _ = to.Write(buffer[:n+int(min(left, 0))])
			if left < 0 {
				close(stopped)
				<-t.Context().Done()
				return
			}
		}
	}()
	return listener.Addr().String(), stopped
}

// Slow has calls time out on a server that is only slow, first during the login
// and then during a query. One connection must serve throughout. sessions returns
// the IDs of the store's sessions, one to a line.
func Slow(t *testing.T, server string, open func(addr string) store.Store, sessions func() string) {
	link := testenv.NewProxy(t, server)
	s := open(link.Addr())
	stall := func() string {
		link.Cut()
		for range 3 {
			ctx, cancel := context.WithTimeout(t.Context(), brief)
			_, err := s.Read(ctx, Namespace)
			cancel()
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("Read: %v", err)
			}
		}
		link.Heal()
		Write(t, s)
		return sessions()
	}
	if first, second := stall(), stall(); first == "" || strings.Contains(first, "\n") || second != first {
		t.Errorf("the sessions %q after a slow login, and %q after a slow query", first, second)
	}
}
