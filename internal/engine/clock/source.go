package clock

import (
	"context"
	"runtime"
	"time"
)

// Source is a host's pair of clocks. It is safe for concurrent use.
type Source interface {
	// Wall returns the time of day, which may step either way.
	Wall() time.Time
	// Monotonic returns the time since some fixed instant. It never goes back.
	Monotonic() time.Duration
	// Sleep returns once Monotonic has advanced by d, or with ctx's error.
	Sleep(ctx context.Context, d time.Duration) error
}

const (
	// spinBelow is the longest wait spent yielding. A timer takes about 1.1 ms
	// however short it is set, so one set late in a tick would miss the next.
	spinBelow = 250 * time.Microsecond
	// maxSpins ends a spin on a clock that moves only for sleepers.
	maxSpins = 10_000
)

// System is the clocks of the host that the program runs on.
type System struct{ start time.Time }

// NewSystem returns the host's clocks.
func NewSystem() *System { return &System{start: time.Now()} }

// Wall implements [Source].
func (*System) Wall() time.Time { return time.Now() }

// Monotonic implements [Source].
func (s *System) Monotonic() time.Duration { return time.Since(s.start) }

// Sleep implements [Source].
func (s *System) Sleep(ctx context.Context, d time.Duration) error {
	end := s.Monotonic() + d
	for spins := 0; d < spinBelow && spins < maxSpins; spins++ {
		runtime.Gosched()
		if d = end - s.Monotonic(); d <= 0 {
			return ctx.Err()
		}
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
