package mint

const (
	// pressureMs is how much used-up time calls for more lanes. One burst that
	// spills over a short tick is served sooner by waiting than by a claim.
	pressureMs = 3
	// calmMs without a used-up tick makes earlier ones irrelevant.
	calmMs = 1000
	// quietMs is how long lanes stay underused before they are given back.
	quietMs = 3000
)

// demand turns the use of past ticks into the number of lanes worth holding.
type demand struct {
	lanes int

	usedUpMs    int64 // the length of the recent used-up ticks, added up
	usedUpEndMs int64 // when the last of them ended

	periodMs int64 // when the current period of observation began
	peak     int   // the most lanes that any tick of it called for
}

// usedUp records that the tick [startMs, endMs) ran out, and that callers could
// have used as many lanes as wanted.
func (d *demand) usedUp(startMs, endMs int64, wanted int) {
	if startMs-d.usedUpEndMs > calmMs {
		d.usedUpMs = 0
	}
	if endMs > d.usedUpEndMs {
		d.usedUpMs, d.usedUpEndMs = d.usedUpMs+endMs-startMs, endMs
	}
	if d.usedUpMs >= pressureMs && wanted > d.lanes {
		d.lanes, d.periodMs, d.peak = wanted, endMs, 0
	}
}

// observe records that a tick called for n lanes.
func (d *demand) observe(n int) { d.peak = max(d.peak, n) }

// at returns the lanes worth holding at nowMs.
func (d *demand) at(nowMs int64) int {
	if nowMs-d.periodMs >= quietMs {
		d.lanes, d.periodMs, d.peak = max(1, min(d.lanes, d.peak)), nowMs, 0
	}
	return d.lanes
}
