package memory_test

import (
	"testing"

	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/memory"
	"github.com/firn-id/firn/store/storetest"
)

func TestConformance(t *testing.T) {
	s := memory.New()
	storetest.Run(t, func(*testing.T) store.Store { return s })
}
