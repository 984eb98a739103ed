package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/firn-id/firn/internal/engine/mint"
)

// patience is the longest that a call waits for a reservation.
const patience = 5 * time.Second

var errPatience = fmt.Errorf("none came within %v", patience)

// Issue returns at least one slot and at most count, which must be positive.
// ctx bounds only waiting: for the next tick, or for a reservation.
func (e *Engine) Issue(ctx context.Context, count int) (mint.Run, error) {
	if run := e.Take(count); run.Len() > 0 {
		return run, nil
	}
	return e.issueSlowly(ctx, count)
}

func (e *Engine) issueSlowly(ctx context.Context, count int) (mint.Run, error) {
	run, err := e.inTurn(ctx, count)
	if errors.Is(err, ErrNoReservation) {
		return e.awaitReservation(ctx, count)
	}
	return run, err
}

func (e *Engine) awaitReservation(ctx context.Context, count int) (run mint.Run, err error) {
	waitCtx, cancel := context.WithTimeoutCause(ctx, patience, errPatience)
	defer cancel()
	err = e.await(waitCtx, func() (err error) {
		run, err = e.inTurn(ctx, count)
		return err
	})
	return run, err
}

// inTurn takes slots, sleeping through ticks that are used up. While anyone
// sleeps, newcomers queue behind, so that no caller is passed over for good.
func (e *Engine) inTurn(ctx context.Context, count int) (mint.Run, error) {
	if e.queued.Load() == 0 {
		if run, wait, err := e.turnAndWake(count); wait == 0 {
			return run, err
		}
	}
	e.queued.Add(1)
	defer e.queued.Add(-1)
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return mint.Run{}, tickWaitError(ctx)
	}
	for {
		run, wait, err := e.turnAndWake(count)
		if wait == 0 {
			return run, err
		}
		e.waits.Add(1)
		if e.cfg.Clock.Sleep(ctx, wait) != nil {
			return mint.Run{}, tickWaitError(ctx)
		}
	}
}

// turnAndWake is Turn, after which the loop may have work: more lanes to claim,
// or a step of the clock to report.
func (e *Engine) turnAndWake(count int) (mint.Run, time.Duration, error) {
	run, wait, err := e.Turn(count)
	if e.Alerted() {
		e.wakeLoop()
	}
	return run, wait, err
}

func tickWaitError(ctx context.Context) error {
	return fmt.Errorf("firn: stopped waiting for the next tick, as this one's IDs are used up: %w", context.Cause(ctx))
}
