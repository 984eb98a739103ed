package lease

import (
	"slices"

	"github.com/firn-id/firn/store"
)

// A write is a swap of entries, and what the node gains if it counts.
type write struct {
	header      string // as expected
	incarnation string // the header's, if the write holds any grant
	changes     []store.Change
	grants      []grant
	released    []*Reservation
}

// A grant is a claim or a renewal that has been asked for.
type grant struct {
	store.Change
	reservation              *Reservation
	claim                    bool
	untilMs, leadMs, renewMs int64
}

func newWrite(t store.Table) *write {
	return &write{header: t.Header, incarnation: t.Status.Incarnation}
}

func (w *write) room() int { return store.MaxSwapEntries - len(w.changes) }

// claims returns the reservations that w would begin. A nil write has none.
func (w *write) claims() []*Reservation {
	if w == nil {
		return nil
	}
	var claims []*Reservation
	for _, g := range w.grants {
		if g.claim {
			claims = append(claims, g.reservation)
		}
	}
	return claims
}

// put adds r's entry to w.
func (s *State) put(w *write, t store.Table, r *Reservation, untilMs int64, held bool) store.Change {
	e := Entry{UntilMs: untilMs, Held: held, Reservation: r.id, Nonce: s.nonce(), Holder: s.cfg.Holder}
	key := s.key(r)
	change := store.Change{Key: key, Old: t.Entries[key], New: e.Encode()}
	w.changes = append(w.changes, change)
	return change
}

// settle learns from a read what became of a swap that had no clear reply.
func (s *State) settle(t store.Table) {
	w := s.pending
	if w == nil {
		return
	}
	s.pending = nil
	for _, g := range w.grants {
		switch {
		case t.Entries[g.Key] == g.New && w.vouches(t.Header, t.Status):
			s.apply(g)
		case g.claim:
			// If it landed without counting, it only ties up a worker.
			s.retired = append(s.retired, g.reservation)
		}
	}
}

// apply takes up a grant. A reservation that was retired meanwhile stays as it is.
func (s *State) apply(g grant) {
	r := g.reservation
	if g.claim {
		s.held = append(s.held, r)
		s.started, s.shortage = true, nil
	}
	if slices.Contains(s.held, r) {
		r.UntilMs, r.leadMs, r.renewMs = g.untilMs, g.leadMs, g.renewMs
		s.rounds = 0
	}
}

// release adds the retired reservations to w, and forgets those whose entries
// are not theirs to change.
func (s *State) release(w *write, t store.Table) {
	s.retired = slices.DeleteFunc(s.retired, func(r *Reservation) bool {
		key := s.key(r)
		e, _ := ParseEntry(t.Entries[key])
		if e.Reservation != r.id || !e.Held {
			return true
		}
		if w.room() > 0 && !slices.ContainsFunc(w.changes, func(c store.Change) bool { return c.Key == key }) {
			s.put(w, t, r, r.UntilMs, false)
			w.released = append(w.released, r)
		}
		return false
	})
}
