package server

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// smallCount values take about as much memory as a connection does, so the
	// limit on connections bounds them.
	smallCount = 128
	// Batches up to mediumCount have memory of their own, so that callers who
	// ask for the largest and never read them hold up only their like.
	mediumCount = 4096
	mediumBytes = 16 << 20 // over 400 batches of 1,000 IDs
	largeBytes  = 24 << 20 // 7 batches of MaxCount IDs

	// budgetWait is as long as a call waits for a reservation.
	budgetWait = 5 * time.Second
)

var errNoMemory = errors.New("too many large batches are in progress: try again, or ask for fewer")

// budget bounds the memory of the batches that are being filled or written.
type budget struct{ medium, large *semaphore.Weighted }

func newBudget() *budget {
	return &budget{semaphore.NewWeighted(mediumBytes), semaphore.NewWeighted(largeBytes)}
}

// share is a part of the budget. The zero value is none.
type share struct {
	of    *semaphore.Weighted
	bytes int64
}

// reserve waits, in order of arrival, for the memory of a batch.
func (b *budget) reserve(ctx context.Context, count, bytes int) (share, error) {
	if count <= smallCount {
		return share{}, nil
	}
	s := share{b.large, int64(bytes)}
	if count <= mediumCount {
		s.of = b.medium
	}
	if s.of.TryAcquire(s.bytes) {
		return s, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, budgetWait, errNoMemory)
	defer cancel()
	if s.of.Acquire(ctx, s.bytes) != nil {
		return share{}, context.Cause(ctx)
	}
	return s, nil
}

func (s share) release() {
	if s.of != nil {
		s.of.Release(s.bytes)
	}
}
