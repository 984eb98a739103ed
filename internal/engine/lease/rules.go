package lease

import "github.com/firn-id/firn/store"

// The safety rules. Each is a pure function of a header, an entry and a time,
// and docs/design.md gives the duplicate that its near variants allow.

const (
	// spareEvery makes one worker in eight a spare.
	spareEvery = 8
	// spareReachMs is short, so that spares open soon after a loss.
	spareReachMs = 1000
)

// Spare reports whether a worker is a spare, not a regular one.
func Spare(worker int64) bool { return worker%spareEvery == spareEvery-1 }

// marginMs is how far apart the clocks of two nodes may be.
func (h *Header) marginMs() int64 { return 2 * h.MaxSkewMs }

// reachMs is how far ahead of its clock a node may reserve a worker.
func (h *Header) reachMs(spare bool) int64 {
	if spare {
		return spareReachMs + h.TickMs
	}
	return h.HorizonMs + h.TickMs
}

// floorMs returns the start of the tick that holds unixMs.
func (h *Header) floorMs(unixMs int64) int64 {
	into := (unixMs - h.EpochMs) % h.TickMs
	if into < 0 {
		into += h.TickMs
	}
	return unixMs - into
}

// Lost reports whether the table may have forgotten a reservation that the
// header does not allow for. nowMs must be read after the reply.
func (h *Header) Lost(status store.Status, nowMs int64) bool {
	return h.Incarnation != status.Incarnation || h.SinceMs != nil && *h.SinceMs > nowMs+h.marginMs()
}

// forgottenMs bounds, on any node's clock, when a claim that the table has
// forgotten was made. The repair must be complete.
func (h *Header) forgottenMs() int64 { return *h.SinceMs + h.OverlapMs + h.marginMs() }

// OpensMs returns the time by which every forgotten reservation on a spare, or
// on a regular worker, has ended. The repair must be complete.
func (h *Header) OpensMs(spare bool) int64 { return h.forgottenMs() + h.reachMs(spare) }

// FreeMs returns the time from which a worker may be claimed. The margin lets a
// holder with a slow clock renew first.
func (h *Header) FreeMs(worker int64, e Entry) int64 {
	if e.Held {
		e.UntilMs += h.marginMs()
	}
	return max(h.OpensMs(Spare(worker)), e.UntilMs)
}

// untilMs returns the end of a reservation made at nowMs. It is rounded down,
// and capped by the store's clock, so that OpensMs covers it whatever the
// node's clock reads.
func (h *Header) untilMs(worker, nowMs, leadMs int64, status store.Status) int64 {
	untilMs := nowMs + leadMs
	if !status.Clock.IsZero() {
		untilMs = min(untilMs, status.Clock.UnixMilli()+h.MaxSkewMs+h.reachMs(Spare(worker)))
	}
	return h.floorMs(untilMs)
}

// mayRenew reports whether nobody can have claimed the time after r: no claim
// that the table forgot came that late, and none that it remembers did.
func (h *Header) mayRenew(r *Reservation, e Entry) bool {
	return h.forgottenMs() < r.UntilMs && (e.Reservation == r.id || e.UntilMs < r.UntilMs)
}

// releasedMs returns the end to record for r, if the node's last tick ended at usedMs.
func releasedMs(r *Reservation, usedMs int64) int64 { return max(r.FromMs, min(usedMs, r.UntilMs)) }

// vouches reports whether a reply that shows w as written makes it count: the
// reply must come from the table and the incarnation that w was planned for.
func (w *write) vouches(header string, status store.Status) bool {
	return header == w.header && status.Incarnation == w.incarnation
}
