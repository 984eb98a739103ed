package storetest

import (
	"context"
	"regexp"
	"time"

	"github.com/firn-id/firn/store"
)

// clockSlack allows for a server on another host whose clock is kept in step.
const clockSlack = time.Second

var printableASCII = regexp.MustCompile(`^[ -~]+$`)

func endedContext(f *fixture) {
	f.write(store.Swap{NewHeader: "h"})
	cancelled, cancel := context.WithCancel(f.ctx)
	cancel()
	expired, cancel := context.WithTimeout(f.ctx, -time.Second)
	defer cancel()
	for _, ctx := range []context.Context{cancelled, expired} {
		if _, err := f.store.Read(ctx, f.namespace); err == nil {
			f.Fatalf("Read succeeded after: %v", ctx.Err())
		}
		matched, _, err := f.store.Swap(ctx, f.namespace, store.Swap{Header: "h", Entries: one("a", "", "1")})
		if matched || err == nil {
			f.Fatalf("Swap = %v, %v after: %v", matched, err, ctx.Err())
		}
	}
	f.write(store.Swap{Header: "h", NewHeader: "still usable"})
}

// everyReply returns a call for each kind of reply, to be made in order.
func everyReply(f *fixture) []func() store.Status {
	return []func() store.Status{
		func() store.Status { return f.read().Status },
		func() store.Status { return f.refuse(store.Swap{Header: "wrong", NewHeader: "h"}) },
		func() store.Status { return f.write(store.Swap{NewHeader: "h"}) },
		func() store.Status { return f.write(store.Swap{Header: "h", Entries: one("a", "", "1")}) },
		func() store.Status { return f.refuse(store.Swap{Header: "h", Entries: one("a", "", "2")}) },
		func() store.Status { return f.read("a").Status },
		func() store.Status { return f.reopened().read().Status },
	}
}

func incarnation(f *fixture) {
	first := f.read().Status
	if !printableASCII.MatchString(first.Incarnation) || first.Overlap < 0 {
		f.Fatalf("incarnation %q, overlap %v: want printable ASCII, and no negative overlap", first.Incarnation, first.Overlap)
	}
	for i, call := range everyReply(f) {
		if got := call(); got.Incarnation != first.Incarnation || got.Overlap != first.Overlap {
			f.Fatalf("reply %d has status %+v, after %+v, though nothing was lost", i, got, first)
		}
	}
}

func clock(f *fixture) {
	// pause outlasts the step of a clock that counts milliseconds.
	const pause = 5 * time.Millisecond
	last := f.read().Status.Clock
	for i, call := range everyReply(f) {
		time.Sleep(pause)
		before := time.Now()
		got := call().Clock
		switch {
		case got.IsZero() != last.IsZero():
			f.Fatalf("reply %d has clock %v, after %v: want one in every reply or in none", i, got, last)
		case got.IsZero():
		case got.Before(before.Add(-clockSlack)) || got.After(time.Now().Add(clockSlack)):
			f.Fatalf("reply %d has clock %v, for a call at %v", i, got, before)
		case !got.After(last):
			f.Fatalf("reply %d has clock %v, which has not advanced from %v", i, got, last)
		}
		last = got
	}
}

func info(f *fixture) {
	before := f.store.Info()
	f.read()
	if after := f.store.Info(); before.Name == "" || after != before {
		f.Fatalf("Info = %+v, then %+v: want a name, and no change", before, after)
	}
}
