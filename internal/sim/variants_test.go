package sim

import (
	"testing"

	"github.com/firn-id/firn/internal/engine"
	"github.com/firn-id/firn/internal/engine/lease"
)

// One test for each row of "Near variants" in docs/design.md. Under the variant,
// each ends with two holders of one tick.

func TestRenewalYieldsToAnotherNodesEntry(t *testing.T) {
	s := newScene(t)
	s.cfg.Horizon = 4 * sec
	s.open()
	s.at(30)
	c, a := s.actor(-4*sec), s.actor(0)
	c.sync()
	c.holds("0:[26,31)")
	s.at(31)
	a.sync()
	a.holds("0:[31,36)")

	s.store.restart(s.store.snapshot())
	s.at(31.7)
	c.sync()
	c.holds("0:[26,31)")
	s.wantEntry("0", 36, true)
}

func TestOwnEntryInAStaleTableIsNotEnoughToRenew(t *testing.T) {
	s := newScene(t)
	s.open()
	s.at(21)
	b, c := s.actor(0), s.actor(0)
	b.sync()
	b.holds("0:[21,24)")
	stale := s.store.snapshot()
	s.at(24)
	c.sync()
	c.holds("0:[24,27)")

	s.store.restart(stale)
	s.at(25)
	c.repair()
	b.sync()
	b.holds("")
	b.refuses(engine.ErrNoReservation)
}

func TestRenewalAfterALossAllowsForSkew(t *testing.T) {
	s := newScene(t)
	s.cfg.MaxSkew = sec
	s.open()
	s.at(24)
	a, b, slow := s.actor(sec), s.actor(sec), s.actor(-sec)
	a.sync()
	a.holds("0:[25,28)")

	s.store.wipe()
	slow.repair()
	s.at(27)
	b.sync()
	b.holds("0:[28,31)")

	s.store.wipe()
	slow.repair() // since is 26, yet B claimed from 28
	a.sync()
	a.holds("")
}

func TestALateHeaderDoesNotOpenWorkersEarly(t *testing.T) {
	s := newScene(t)
	s.at(20)
	a, b := s.actor(0), s.actor(0)
	late := b.prepare()
	a.sync()
	s.at(23)
	a.sync()
	a.holds("0:[23,26)")

	s.store.wipe()
	b.answer(b.send(late))
	b.sync()
	b.holds("")
	s.at(26)
	b.sync()
	b.holds("0:[26,29)")
}

func TestAClaimThatLandsOnAStaleTableGrantsNothing(t *testing.T) {
	lost := engine.Reply{Err: errTimeout}
	for name, finish := range map[string]func(b, c *actor, reply engine.Reply){
		"its reply arrives":             func(_, c *actor, reply engine.Reply) { c.answer(reply) },
		"a read shows its nonce":        func(_, c *actor, _ engine.Reply) { c.answer(lost) },
		"a read after a repair does so": func(b, c *actor, _ engine.Reply) { c.answer(lost); b.repair() },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.open()
			s.at(20)
			b, c := s.actor(0), s.actor(0)
			stale := s.store.snapshot()
			delayed := c.prepare()
			b.sync()
			b.holds("0:[20,23)")

			s.store.restart(stale)
			s.at(21)
			reply := c.send(delayed)
			if !reply.Matched {
				t.Fatal("the delayed claim did not land")
			}
			finish(b, c, reply)
			s.at(21.5)
			c.sync()
			c.holds("")
		})
	}
}

func TestUntilIsRoundedDown(t *testing.T) {
	s := newScene(t)
	s.cfg.Horizon = sec
	s.open()
	s.at(23.5)
	a, b := s.actor(0), s.actor(0)
	a.sync()
	a.holds("0:[23,25)")

	s.store.wipe()
	b.sync()
	s.at(25.5)
	b.sync()
	b.holds("0:[25,27)")
}

func TestARunningNodeThatGetsAheadReservesByTheStoresClock(t *testing.T) {
	s := newScene(t)
	s.cfg.MaxSkew, s.store.hasClock = sec, true
	s.open()
	s.at(20)
	a, b := s.actor(0), s.actor(0)
	a.sync()
	a.host.offset, a.host.slept = 10*sec, -10*sec // both of its clocks jump
	a.sync()
	a.holds("0:[20,24)")
	a.refuses(lease.ErrClockSkew, "00:00:30.000Z", "00:00:20.000Z")

	s.store.wipe()
	b.sync()
	s.at(25)
	b.sync()
	b.holds("0:[25,28)")
}

func TestARepairKeepsTheEntries(t *testing.T) {
	s := newScene(t)
	s.open()
	s.at(20)
	fast, b := s.actor(10*sec), s.actor(0)
	fast.sync()
	fast.holds("0:[30,33)")

	s.store.restart(s.store.snapshot())
	b.sync()
	s.at(30)
	b.sync()
	b.holds("")
	s.at(33)
	b.sync()
	b.holds("0:[33,36)")
}
