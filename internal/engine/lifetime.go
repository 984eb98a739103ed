package engine

import (
	"fmt"

	"github.com/firn-id/firn/internal/engine/lease"
)

// checkStart returns an error unless IDs can be issued from nowMs on.
func (c *Config) checkStart(nowMs int64) error {
	switch tick := c.Shape.TickAt(nowMs); {
	case nowMs < c.Shape.EpochMs:
		return fmt.Errorf("%w: its start, %s, is in the future (the clock reads %s): %s", ErrLifetime,
			lease.FormatMs(c.Shape.EpochMs), lease.FormatMs(nowMs), c.advice("use an earlier epoch, or set the clock", "set the clock"))
	case tick >= c.Shape.EndTick:
		return c.endedError()
	case c.FirstTick > tick+1:
		return fmt.Errorf("%w: they will be from %s: wait until then, or %s", ErrAfter,
			lease.FormatMs(c.Shape.StartMs(c.FirstTick)), c.advice("use an earlier epoch", "check the number and the zone"))
	}
	return nil
}

func (c *Config) endedError() error {
	return fmt.Errorf("%w: it ran out at %s: use %s, in a new namespace", ErrLifetime,
		lease.FormatMs(c.Shape.StartMs(c.Shape.EndTick)), c.advice("a later epoch or a wider time field", "a template with yyyy"))
}

// advice picks the remedy for a layout or for a template, which alone has a zone.
func (c *Config) advice(layout, template string) string {
	if c.Zone != "" {
		return template
	}
	return layout
}
