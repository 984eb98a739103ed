package main

import (
	"context"
	"errors"

	"github.com/firn-id/firn/internal/engine/lease"
	"github.com/firn-id/firn/store"
)

// unrevised is a store that refuses to replace a header of another revision.
// An update copies the settings that it keeps, and would undo one made since.
type unrevised struct {
	store.Store
	revision int64
}

func (u *unrevised) Swap(ctx context.Context, namespace string, s store.Swap) (bool, store.Status, error) {
	if h, err := lease.ParseHeader(s.Header); err != nil || h.Revision != u.revision {
		return false, store.Status{}, errors.New("someone else has just changed the namespace's settings: see `firn workers`, and try again")
	}
	return u.Store.Swap(ctx, namespace, s)
}
