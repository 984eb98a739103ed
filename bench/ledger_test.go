package main

import (
	"slices"
	"testing"
)

func TestLedger(t *testing.T) {
	var a, b, all ledger
	if err := a.addDecimals([]byte("1757736463499999999,1757736463500000000,9123456789012345678"), 20, 3); err != nil {
		t.Fatal(err)
	}
	if want := []idRun{{1757736463499999999, 1757736463500000001}, {9123456789012345678, 9123456789012345679}}; !slices.Equal(a.runs, want) {
		t.Errorf("read %v", a.runs)
	}
	if b.addDecimals([]byte(`175773646349999999"`), 0, 1) == nil {
		t.Error("a short ID passed")
	}
	b.add(1757736463500000000)
	if all.merge([]*ledger{&a}) != nil || all.merge([]*ledger{&b}) == nil {
		t.Error("the duplicate, and only that, should fail")
	}
}
