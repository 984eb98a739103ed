package storetest

import (
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/firn-id/firn/store"
)

const (
	// firstUsers stays well below a database's default limit on connections.
	firstUsers = 16
	// raceHandles are each shared by two goroutines, so that a race is both
	// between handles and within one.
	raceHandles = 4
	// raceRounds gives a rare interleaving its chance, at a few syncs a round.
	raceRounds = 20
)

func firstUse(f *fixture) {
	handles := f.handles(firstUsers)
	want := entries{}
	for i := range handles {
		want[strconv.Itoa(i)] = "v"
	}
	incarnations := make([]string, len(handles))
	f.together(len(handles), func(i int) error {
		h := handles[i]
		// Half start with a read, and half with a swap.
		if i%2 == 0 {
			t, err := h.store.Read(h.ctx, h.namespace)
			incarnations[i] = t.Status.Incarnation
			return err
		}
		_, status, err := h.store.Swap(h.ctx, h.namespace, store.Swap{Entries: one(strconv.Itoa(i), "", "v")})
		incarnations[i] = status.Incarnation
		return err
	})
	for i, h := range handles {
		t := h.read()
		if t.Status.Incarnation != incarnations[i] {
			f.Fatalf("incarnation %q at first use, and %q after it", incarnations[i], t.Status.Incarnation)
		}
		if key := strconv.Itoa(i); t.Entries[key] == "" {
			h.write(store.Swap{Entries: one(key, "", "v")})
		}
	}
	f.expect("", want)
}

// race runs swaps that exclude one another, and returns the one that matched.
func race(f *fixture, handles []*fixture, swap func(racer string) store.Swap) store.Swap {
	f.Helper()
	// A deadlock can cost every racer its swap.
	for range maxAttempts {
		matched := make([]bool, 2*len(handles))
		f.together(len(matched), func(i int) (err error) {
			matched[i], _, err = handles[i/2].store.Swap(f.ctx, f.namespace, swap(strconv.Itoa(i)))
			return err
		})
		var winners []store.Swap
		for i, won := range matched {
			if won {
				winners = append(winners, swap(strconv.Itoa(i)))
			}
		}
		if len(winners) > 1 {
			f.Fatalf("%d racers won: %q", len(winners), winners)
		}
		if len(winners) == 1 {
			return winners[0]
		}
	}
	f.Fatalf("no racer won in %d races", maxAttempts)
	return store.Swap{}
}

func oneWinner(f *fixture) {
	handles := f.handles(raceHandles)
	for range raceRounds {
		f := f.in(randomNamespace())
		header := race(f, handles, func(racer string) store.Swap {
			return store.Swap{NewHeader: racer}
		}).NewHeader
		f.expect(header, nil)

		// First for missing entries, then for present ones, named in any order.
		var held entries
		for _, step := range []string{"claim ", "renew "} {
			won := race(f, handles, func(racer string) store.Swap {
				return store.Swap{Header: header, Entries: changes(held, entries{"a": step + racer, "b": step + racer})}
			}).Entries[0].New
			held = entries{"a": won, "b": won}
			f.expect(header, held)
		}
	}
}

// A swap that only compares the header must still exclude one that writes it:
// once the new header is acknowledged, nothing lands under the old one.
func headerGuardsEntries(f *fixture) {
	handles := f.handles(raceHandles)
	header := ""
	for round := range raceRounds {
		next := strconv.Itoa(round)
		var atChange store.Table
		f.together(len(handles), func(i int) (err error) {
			h := handles[i]
			if i > 0 {
				_, _, err = h.store.Swap(h.ctx, h.namespace,
					store.Swap{Header: header, Entries: one(fmt.Sprint(round, "-", i), "", "v")})
				return err
			}
			if _, err = h.tryWrite(store.Swap{Header: header, NewHeader: next}); err == nil {
				atChange, err = h.store.Read(h.ctx, h.namespace)
			}
			return err
		})
		f.expect(next, atChange.Entries)
		header = next
	}
}

// Each swap writes one number to the header and to every entry, so a read that
// mixes numbers was not of one instant.
func snapshotReads(f *fixture) {
	const generations = 5 * raceRounds
	keys := []string{"a", "b", "c", "d", "e", "f", "g", "h"}
	generation := func(n int64) entries {
		all := entries{}
		for _, key := range keys {
			all[key] = strconv.FormatInt(n, 10)
		}
		return all
	}
	f.write(store.Swap{NewHeader: "0", Entries: changes(nil, generation(0))})

	var acknowledged atomic.Int64
	var done atomic.Bool
	write := func(h *fixture) error {
		defer done.Store(true)
		for n := range int64(generations) {
			from, to := generation(n), generation(n+1)
			if _, err := h.tryWrite(store.Swap{Header: from["a"], NewHeader: to["a"], Entries: changes(from, to)}); err != nil {
				return err
			}
			acknowledged.Store(n + 1)
		}
		return nil
	}
	watch := func(h *fixture, asked ...string) error {
		for !done.Load() {
			floor := acknowledged.Load()
			t, err := h.store.Read(h.ctx, h.namespace, asked...)
			if err != nil {
				return err
			}
			if n, err := strconv.ParseInt(t.Header, 10, 64); err != nil || n < floor {
				return fmt.Errorf("read header %q after swap %d was acknowledged", t.Header, floor)
			}
			for _, key := range keys {
				if t.Entries[key] != t.Header {
					return fmt.Errorf("read part of a swap: header %q, entries %q", t.Header, t.Entries)
				}
			}
		}
		return nil
	}
	whole, keyed := f.reopened(), f.reopened()
	roles := []func() error{
		func() error { return write(f) },
		func() error { return watch(whole) },
		func() error { return watch(keyed, keys...) },
	}
	f.together(len(roles), func(i int) error { return roles[i]() })
}
