package storetest

import (
	"slices"

	"github.com/firn-id/firn/store"
)

func missingTable(f *fixture) {
	f.expect("", nil)
	f.expect("", nil, "a", "b")
	f.refuse(store.Swap{Header: "h", NewHeader: "i"})
	f.refuse(store.Swap{NewHeader: "h", Entries: one("a", "1", "2")})
	f.write(store.Swap{})
	f.expect("", nil)
}

func header(f *fixture) {
	f.write(store.Swap{NewHeader: "h1"})
	f.expect("h1", nil)
	f.refuse(store.Swap{NewHeader: "h2"})
	f.refuse(store.Swap{Header: "other", NewHeader: "h2"})
	f.refuse(store.Swap{Entries: one("a", "", "1")})

	f.write(store.Swap{Header: "h1", Entries: one("a", "", "1")})
	f.expect("h1", entries{"a": "1"})
	f.write(store.Swap{Header: "h1", NewHeader: "h2"})
	f.expect("h2", entries{"a": "1"})
	f.refuse(store.Swap{Header: "h1", Entries: one("a", "1", "2")})
}

func entriesWithoutHeader(f *fixture) {
	f.write(store.Swap{Entries: one("a", "", "1")})
	f.expect("", entries{"a": "1"})
	f.expect("", entries{"a": "1"}, "a")
	f.write(store.Swap{NewHeader: "h"})
	f.expect("h", entries{"a": "1"})
}

func allOrNothing(f *fixture) {
	before := entries{"a": "1", "c": "3", "unnamed": "u"}
	f.write(store.Swap{NewHeader: "h1", Entries: changes(nil, before)})
	right := []store.Change{
		{Key: "a", Old: "1", New: "10"},
		{Key: "b", New: "20"},
		{Key: "c", Old: "3", New: "30"},
	}
	f.refuse(store.Swap{Header: "wrong", NewHeader: "h2", Entries: right})
	for i := range right {
		for _, old := range []string{"", "wrong", right[i].New} {
			if old == right[i].Old {
				continue
			}
			wrong := slices.Clone(right)
			wrong[i].Old = old
			f.refuse(store.Swap{Header: "h1", NewHeader: "h2", Entries: wrong})
		}
	}
	swap := store.Swap{Header: "h1", NewHeader: "h2", Entries: right}
	f.write(swap)
	f.expect("h2", entries{"a": "10", "b": "20", "c": "30", "unnamed": "u"})
	f.refuse(swap)
}

// A back end that counts changed rows takes these matches for mismatches.
func unchangedValues(f *fixture) {
	f.write(store.Swap{NewHeader: "h", Entries: one("a", "", "1")})
	f.write(store.Swap{Header: "h", NewHeader: "h", Entries: one("a", "1", "1")})
	f.write(store.Swap{Header: "h"})
	f.refuse(store.Swap{Header: "wrong"})
	f.expect("h", entries{"a": "1"})
}

func keyedReads(f *fixture) {
	all := entries{"1": "a", "10": "b", "2": "c"}
	f.write(store.Swap{NewHeader: "h", Entries: changes(nil, all)})
	f.expect("h", all)
	f.expect("h", all, []string{}...)
	f.expect("h", entries{"1": "a"}, "1")
	f.expect("h", entries{"1": "a"}, "1", "1")
	f.expect("h", entries{"2": "c", "10": "b"}, "2", "missing", "10")
	f.expect("h", nil, "missing")
}

func repliesAreCopies(f *fixture) {
	f.write(store.Swap{Entries: one("a", "", "1")})
	earlier := f.read()
	f.write(store.Swap{Entries: one("a", "1", "2")})
	if got := earlier.Entries["a"]; got != "1" {
		f.Fatalf("a swap changed an earlier reply to %q", got)
	}
	clear(f.read().Entries)
	f.expect("", entries{"a": "2"})
}

func otherHandles(f *fixture) {
	other := f.reopened()
	other.expect("", nil)
	f.write(store.Swap{NewHeader: "h", Entries: one("a", "", "1")})
	other.expect("h", entries{"a": "1"})
	other.write(store.Swap{Header: "h", Entries: one("a", "1", "2")})
	f.refuse(store.Swap{Header: "h", Entries: one("a", "1", "3")})
	f.expect("h", entries{"a": "2"})

	closed := *f
	closed.store = f.open()
	closed.write(store.Swap{Header: "h", Entries: one("a", "2", "3")})
	f.must(closed.store.Close())
	f.expect("h", entries{"a": "3"})
}
