package order

import "sync"

// buffer holds any number.
type buffer [maxNumberBytes]byte

// A draft is a number that lacks only its worker, sequence and check digit. It
// spares the other numbers of a tick the calendar, and most of the check.
type draft struct {
	owner *Generator
	tick  int64

	number buffer
	check  byte // of the head
}

// drafts gives each caller a draft of its own, with no lock and no allocation.
var drafts = sync.Pool{New: func() any { return new(draft) }}

// draft returns g's draft for a tick. The caller puts it back in drafts.
func (g *Generator) draft(tick int64) *draft {
	d := drafts.Get().(*draft)
	if d.owner != g || d.tick != tick {
		d.owner, d.tick, d.number = g, tick, g.form
		d.check = g.template.putTime(d.number[:], g.shape.StartMs(tick))
	}
	return d
}

// finish returns a whole number, which the next call overwrites.
func (d *draft) finish(worker, sequence int64) []byte {
	t := d.owner.template
	t.putSlot(d.number[:], d.check, worker, sequence)
	return d.number[:t.Len()]
}
