package main

const (
	renewRule = "h.forgottenMs() < r.UntilMs && (e.Reservation == r.id || e.UntilMs < r.UntilMs)"
	grantRule = "header == w.header && status.Incarnation == w.incarnation"
)

var mutants = []mutant{
	{"renew over any entry", "lease/rules.go", renewRule, "h.forgottenMs() < r.UntilMs"},
	{"renew whenever the entry is one's own", "lease/rules.go", renewRule, "e.Reservation == r.id || h.forgottenMs() < r.UntilMs && e.UntilMs < r.UntilMs"},
	{"renew without margin", "lease/rules.go", "h.forgottenMs() < r.UntilMs", "h.forgottenMs()-h.marginMs() < r.UntilMs"},
	{"renew without overlap", "lease/rules.go", "h.forgottenMs() < r.UntilMs", "h.forgottenMs()-h.OverlapMs < r.UntilMs"},
	{"renew at the very bound", "lease/rules.go", "h.forgottenMs() < r.UntilMs", "h.forgottenMs() <= r.UntilMs"},
	{"renew to a lower until", "lease/lanes.go", "max(r.UntilMs, s.header.untilMs(", "max(0, s.header.untilMs("},
	{"renew with a lead past the reach", "lease/lanes.go", "min(g.leadMs, s.header.reachMs(Spare(r.Worker)))", "min(g.leadMs, 2*s.header.reachMs(Spare(r.Worker)))"},
	{"round until up", "lease/rules.go", "return h.floorMs(untilMs)", "return h.floorMs(untilMs + h.TickMs - 1)"},
	{"no cap by the store's clock", "lease/rules.go", "if !status.Clock.IsZero() {", "if false {"},
	{"only log skew", "lease/view.go", "switch limit := v.header.MaxSkew(); {", "switch limit := time.Hour; {"},
	{"trust a slow reply's clock", "lease/view.go", "m.Unsettled || !m.Skew.Within(limit)", "m.Unsettled"},
	{"repair on a clock that has just leapt", "lease/view.go", "m.Unsettled || !m.Skew.Within(limit)", "!m.Skew.Within(limit)"},

	{"claim before the entry ends", "lease/rules.go", "max(h.OpensMs(Spare(worker)), e.UntilMs)", "max(h.OpensMs(Spare(worker)), e.UntilMs-h.TickMs)"},
	{"claim a held worker without margin", "lease/rules.go", "if e.Held {", "if false {"},
	{"claim from the tick before", "lease/claim.go", "s.header.floorMs(nowMs)", "s.header.floorMs(nowMs - s.header.TickMs)"},
	{"open without reach", "lease/rules.go", "h.forgottenMs() + h.reachMs(spare)", "h.forgottenMs()"},
	{"open regular workers with the spares", "lease/rules.go", "h.forgottenMs() + h.reachMs(spare)", "h.forgottenMs() + h.reachMs(true)"},
	{"open without margin", "lease/rules.go", "h.forgottenMs() + h.reachMs(spare)", "h.forgottenMs() + h.reachMs(spare) - h.marginMs()"},
	{"open without overlap", "lease/rules.go", "h.forgottenMs() + h.reachMs(spare)", "h.forgottenMs() + h.reachMs(spare) - h.OverlapMs"},

	{"a mismatch grants", "lease/state.go", "w != nil && matched &&", "w != nil &&"},
	{"any match or nonce grants", "lease/rules.go", grantRule, "true"},
	{"grant under another incarnation", "lease/rules.go", grantRule, "header == w.header"},
	{"grant under another header", "lease/rules.go", grantRule, "status.Incarnation == w.incarnation"},
	{"a read grants without the nonce", "lease/write.go", "t.Entries[g.Key] == g.New &&", ""},
	{"nonces repeat", "lease/view.go", "return v.nonceBase + strconv.FormatUint(v.nonces, 36)", `return "0"`},

	{"a new incarnation is no loss", "lease/rules.go", "h.Incarnation != status.Incarnation ||", ""},
	{"a future since is no loss", "lease/rules.go", "h.SinceMs != nil && *h.SinceMs > nowMs+h.marginMs()", "false"},
	{"write since in one swap", "lease/view.go", "t.Status.Incarnation, nil", "t.Status.Incarnation, new(m.NowMs())"},
	{"a new header clears the entries", "lease/view.go", "return &store.Swap{Header: t.Header, NewHeader: next.Encode()}", `
		swap := &store.Swap{Header: t.Header, NewHeader: next.Encode()}
		for key, old := range t.Entries {
			swap.Entries = append(swap.Entries, store.Change{Key: key, Old: old, New: Entry{Reservation: "0"}.Encode()})
		}
		return swap`},
	{"a repair forgets earlier overlaps", "lease/view.go", "next.OverlapMs = v.overlapMs", "next.OverlapMs = v.storeOverlapMs(t.Status)"},
	{"a repair takes a stale table's settings", "lease/view.go", "joining || !lost || h.Revision > v.header.Revision", "true"},
	{"join with other settings", "lease/view.go", "if joining && h.Settings != own", "if false && h.Settings != own"},
	{"join with another layout", "lease/view.go", "if h.Scheme != v.cfg.Scheme {", "if false {"},
	{"lower settings while workers are closed", "lease/admin.go", "m.NowMs() < opensMs", "false"},
	{"assume a used table unused", "lease/admin.go", "len(t.Entries) == 0 &&", ""},

	{"release the last tick used", "lease/rules.go", "min(usedMs, r.UntilMs)", "min(usedMs-1000, r.UntilMs)"},
	{"release below the start", "lease/rules.go", "max(r.FromMs, min(usedMs, r.UntilMs))", "min(usedMs, r.UntilMs)"},
	{"release another node's entry", "lease/write.go", "e.Reservation != r.id || !e.Held", "!e.Held"},
	{"issue after close", "node.go", "n.stop(ErrClosed)", "n.swap = nil"},

	{"issue at until", "mint/mint.go", "case startMs < lane.UntilMs &&", "case startMs <= lane.UntilMs &&"},
	{"issue from lanes that have ended", "mint/mint.go", "m.staleMs = min(m.staleMs, lane.UntilMs)", ""},
	{"open a used-up tick again", "mint/mint.go", "tick = m.next\n", "tick = m.next - 1\n"},
	{"take past the last slot", "mint/window.go", "min(want, w.slots-first)", "want"},
	{"lanes out of order", "mint/mint.go", "slices.Sort(m.workers)", ""},
	{"keep a tick past its end", "mint/mint.go", "m.cfg.StartMs(w.tick+1))))", "m.cfg.StartMs(w.tick+2))))"},

	{"the clock goes back", "clock/clock.go", "min(-gap, elapsed/2)", "-gap"},
	{"follow a leap at once", "clock/clock.go", "case gap <= smallStep:", "case gap > 0:"},
	{"follow a leap that the store denies", "clock/clock.go", "if offset <= c.ceiling {", "if true {"},

	{"retry lost races without a pause", "lease/state.go", "case s.rounds >= maxQuickRounds:", "case false:"},
	{"give up after a failed call", "lease/state.go", "!s.started && Final(err)", "s.failures > 0"},
	{"wait ever longer for a reply", "node.go", "min(n.lease.Failures(), maxDoublings)", "min(n.lease.Failures(), 4*maxDoublings)"},
}
