package storetest

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/firn-id/firn/store"
)

// lookalikes are pairs that a collation, a number type or an escape confuses.
var lookalikes = [][2]string{
	{"abc", "ABC"},
	{"x", "x "},
	{"y", " y"},
	{" ", "  "},
	{"1", "01"},
	{"1000", "1e3"},
	{"0", "0.0"},
	{"9007199254740992", "9007199254740993"},
	{"18446744073709551616", "18446744073709551617"},
	{`a\b`, `a\\b`},
	{`'`, `''`},
	{`"`, `\"`},
	{"a%", "a_"},
	{"a/b", "a%2Fb"},
	{"null", "NULL"},
	{`{"a":1}`, `{"a": 1}`},
}

func exactKeys(f *fixture) {
	// Names that a back end might use itself, and its query syntax.
	keys := []string{"header", "h", "H", "e", "e:header", "h:", ":", "/", "..", "*", "?", "$1", "#", "=", ",", "{a}", "~", "nil", "false"}
	for _, pair := range lookalikes {
		keys = append(keys, pair[:]...)
	}
	var printable []byte
	for c := byte(' '); c <= '~'; c++ {
		printable = append(printable, c)
	}
	keys = append(keys, string(printable))

	f.write(store.Swap{NewHeader: "the header"})
	all := entries{}
	for i, key := range keys {
		f.expect("the header", nil, key)
		all[key] = strconv.Itoa(i)
		f.write(store.Swap{Header: "the header", Entries: one(key, "", all[key])})
	}
	f.expect("the header", all)
	for key, value := range all {
		f.expect("the header", entries{key: value}, key)
	}
}

func exactValues(f *fixture) {
	pairs := slices.Concat(lookalikes, [][2]string{
		{"e", "é"},
		{"\u00e9", "e\u0301"},
		{"ss", "ß"},
		{"❄😀", "❄😁"},
		{"雪\u2028", "雪\ufffd"},
		{"z", "\ufeffz"},
	})
	previous := ""
	for _, pair := range pairs {
		for i, value := range pair {
			f.write(store.Swap{Header: previous, NewHeader: value, Entries: one("k", previous, value)})
			f.expect(value, entries{"k": value})
			for _, wrong := range []string{pair[1-i], ""} {
				f.refuse(store.Swap{Header: wrong, NewHeader: "new"})
				f.refuse(store.Swap{Header: value, Entries: one("k", wrong, "new")})
			}
			previous = value
		}
	}
}

func exactNamespaces(f *fixture) {
	const longest = 64 // what store.CheckNamespace accepts
	base := f.namespace
	padded := base + strings.Repeat("X", longest-len(base)-1)
	names := []string{base, strings.ToLower(base), strings.ToUpper(base), padded + "1", padded + "2"}
	for _, suffix := range []string{"1", "01", "11", ".", "..", "-", "_", "a", "A", "_a", ".1", ".lock", ".state", ".tmp"} {
		names = append(names, base+suffix)
	}
	own := func(name string) entries { return entries{"1": name, "11": name, name: "mine"} }
	for _, name := range names {
		f.must(store.CheckNamespace(name))
		f.in(name).expect("", nil)
		f.in(name).write(store.Swap{NewHeader: name, Entries: changes(nil, own(name))})
	}
	for _, name := range names {
		f.in(name).expect(name, own(name))
	}
}

// Each limit is reached in turn. Sizes that differ only in their last byte show
// a back end that truncates.
func maximumSizes(f *fixture) {
	// Random text, since a database may compress what it could not otherwise hold.
	text := func(size int) string {
		var b strings.Builder
		for b.Len() < size {
			b.WriteString(rand.Text())
		}
		return b.String()[:size]
	}
	key, value := text(store.MaxKeyBytes-3), text(store.MaxValueBytes-len("😀1"))+"😀"
	first, second := value+"1", value+"2"

	all := entries{}
	for i := range store.MaxSwapEntries {
		all[fmt.Sprintf("%s%03d", key, i)] = strconv.Itoa(i)
	}
	f.write(store.Swap{NewHeader: first, Entries: changes(nil, all)})
	f.expect(first, all)

	next := entries{}
	for key, value := range all {
		next[key] = value + "+"
	}
	next[key+"000"] = first
	f.write(store.Swap{Header: first, NewHeader: second, Entries: changes(all, next)})
	f.expect(second, next, slices.Collect(maps.Keys(next))...)
	f.refuse(store.Swap{Header: first, NewHeader: "new"})
	f.refuse(store.Swap{Header: second, Entries: one(key+"000", second, "new")})
}

func largeTable(f *fixture) {
	const workers = 4096 // the most that a claim searches
	all := entries{}
	for w := range workers {
		all[strconv.Itoa(w)] = fmt.Sprintf("%0100d", w)
	}
	f.write(store.Swap{NewHeader: "h"})
	for batch := range slices.Chunk(changes(nil, all), store.MaxSwapEntries) {
		f.write(store.Swap{Header: "h", Entries: batch})
	}
	f.expect("h", all)
	f.expect("h", entries{"0": all["0"], "4095": all["4095"]}, "0", "4095", "4096")
}
