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

	// number was last finished for this worker and these tens of the sequence,
	// unless tens is negative. Nine numbers in ten change only the digit after them.
	worker, tens int64
	tensCheck    byte // of all before that digit
}

// drafts gives each caller a draft of its own, with no lock and no allocation.
var drafts = sync.Pool{New: func() any { return new(draft) }}

// draft returns g's draft for a tick. The caller puts it back in drafts.
func (g *Generator) draft(tick int64) *draft {
	d := drafts.Get().(*draft)
	if d.owner != g || d.tick != tick {
		d.owner, d.tick, d.number, d.tens = g, tick, g.form, -1
		d.check = g.template.putTime(d.number[:], g.shape.StartMs(tick))
	}
	return d
}

// finish returns a whole number, which the next call overwrites.
func (d *draft) finish(worker, sequence int64) []byte {
	t := d.owner.template
	last := t.sequence.end() - 1
	if worker != d.worker || sequence/10 != d.tens {
		t.worker.put(d.number[:], worker)
		t.sequence.put(d.number[:], sequence)
		d.worker, d.tens, d.tensCheck = worker, sequence/10, damm(d.check, d.number[t.head():last])
	}
	d.number[last] = '0' + byte(sequence%10)
	t.putCheck(d.number[:], d.tensCheck, last)
	return d.number[:t.Len()]
}
