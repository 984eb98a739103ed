package firntest

import (
	"context"
	"sync"
	"time"
)

// Clock is a [firn.Clock] that stands still until it is moved. A generator that
// has used up a tick moves it to the next one, so no call waits for it.
type Clock struct {
	mu   sync.Mutex
	wall time.Time
	mono time.Duration

	spaces spaces
}

// NewClock returns a clock that reads start.
func NewClock(start time.Time) *Clock { return &Clock{wall: start.Round(0)} }

// Advance lets d pass. It panics if d is negative: use [Clock.Step] to go back.
func (c *Clock) Advance(d time.Duration) {
	if d < 0 {
		panic("firntest: Advance by a negative duration; use Step to set the wall clock back")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wall, c.mono = c.wall.Add(d), c.mono+d
}

// Step moves the wall clock alone, forward or back, as an operator or NTP may.
// A generator notices at its next change of tick.
func (c *Clock) Step(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wall = c.wall.Add(d)
}

// Wall returns the time of day.
func (c *Clock) Wall() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wall
}

// Monotonic returns the time that has passed since [NewClock].
func (c *Clock) Monotonic() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.mono
}

// Sleep lets d pass at once, unless ctx has ended.
func (c *Clock) Sleep(ctx context.Context, d time.Duration) error {
	if ctx.Err() == nil {
		c.Advance(d)
	}
	return ctx.Err()
}
