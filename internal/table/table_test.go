package table

import (
	"testing"

	"github.com/firn-id/firn/store"
)

// The conformance suite covers Swap and Read, through the memory store.
func TestCloneSharesNothing(t *testing.T) {
	original := Table{Header: "h", Entries: map[string]string{"k": "1"}}
	clone := original.Clone()
	if !clone.Swap(store.Swap{Header: "h", NewHeader: "i", Entries: []store.Change{{Key: "k", Old: "1", New: "2"}}}) {
		t.Fatalf("the clone differs: %v", clone)
	}
	if original.Header != "h" || original.Entries["k"] != "1" {
		t.Errorf("a swap on the clone changed the original: %v", original)
	}
}
