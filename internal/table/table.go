// Package table is a store's compare-and-swap, applied to one table in memory.
package table

import (
	"maps"

	"github.com/firn-id/firn/store"
)

// Table is one namespace's header and entries. The zero value is a table that
// does not exist yet. It is not safe for concurrent use.
type Table struct {
	Header  string
	Entries map[string]string
}

// Swap applies all of s if every expected value matches, and nothing otherwise.
func (t *Table) Swap(s store.Swap) bool {
	if t.Header != s.Header {
		return false
	}
	for _, c := range s.Entries {
		if t.Entries[c.Key] != c.Old {
			return false
		}
	}
	if s.NewHeader != "" {
		t.Header = s.NewHeader
	}
	if t.Entries == nil {
		t.Entries = make(map[string]string, len(s.Entries))
	}
	for _, c := range s.Entries {
		t.Entries[c.Key] = c.New
	}
	return true
}

// Read copies the header and the entries with the given keys, or every entry
// if no key is given. The caller fills in the status.
func (t *Table) Read(keys ...string) store.Table {
	if len(keys) == 0 && len(t.Entries) > 0 {
		return store.Table{Header: t.Header, Entries: maps.Clone(t.Entries)}
	}
	entries := make(map[string]string, len(keys))
	for _, key := range keys {
		if value, ok := t.Entries[key]; ok {
			entries[key] = value
		}
	}
	return store.Table{Header: t.Header, Entries: entries}
}

// Clone returns a table that shares nothing with t.
func (t *Table) Clone() Table {
	return Table{Header: t.Header, Entries: maps.Clone(t.Entries)}
}
