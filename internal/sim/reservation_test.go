package sim

import (
	"slices"
	"testing"

	"github.com/firn-id/firn/internal/engine"
	"github.com/firn-id/firn/internal/engine/lease"
)

func TestTheLeadDoublesUpToTheHorizon(t *testing.T) {
	s := newDefaultScene(t)
	s.cfg.Worker = "3"
	s.open()
	a := s.actor(0)
	a.sync()
	for _, step := range []struct {
		at   float64
		want string
	}{
		{3.332, "3:[0,10)"}, {3.333, "3:[0,23.333)"}, {8.333, "3:[0,48.333)"},
		{13.333, "3:[0,93.333)"}, {18.333, "3:[0,108.334)"}, {23.333, "3:[0,113.334)"},
	} {
		s.syncUntil(step.at, a)
		a.holds(step.want)
	}
}

func TestANodeAtRestWritesOneEntryInFiveSeconds(t *testing.T) {
	s := newDefaultScene(t)
	s.open()
	a := s.actor(0)
	s.syncUntil(20, a)
	if swaps := s.syncUntil(70, a); swaps != 10 {
		t.Errorf("%d swaps in 50 s", swaps)
	}
	s.at(75)
	if read, _ := a.poll(); read == nil || len(read.Keys) != 1 {
		t.Errorf("it reads %+v, want its own entry alone", read)
	}
}

func TestAHeldWorkerFreesAMarginAfterItsEnd(t *testing.T) {
	s := newScene(t)
	s.cfg.MaxSkew = sec
	s.open()
	killed, b := s.actor(0), s.actor(0)
	killed.sync()
	s.syncUntil(4.999, b)
	b.refuses(lease.ErrNoFreeWorker, `held by "`+killed.name+`"`, "00:00:05.000Z")
	s.syncUntil(5, b)
	b.holds("0:[5,8)")
}

func TestANodeThatWasCutOffFailsAndLaterResumes(t *testing.T) {
	s := newScene(t)
	s.open()
	a, b := s.actor(0), s.actor(0)
	a.sync()
	s.at(2.9)
	a.poll()
	a.answer(engine.Reply{Err: errTimeout})
	a.issues()
	s.at(3)
	a.refuses(engine.ErrNoReservation, "store sim", "timed out")

	b.sync()
	b.issues()
	s.at(3.5)
	a.sync()
	a.refuses(lease.ErrNoFreeWorker, b.name)
	b.close()
	b.sync()
	late := s.actor(0)
	late.sync()
	late.refuses(lease.ErrNoFreeWorker, "00:00:04.000Z, when the last tick")
	s.syncUntil(4, a)
	a.holds("0:[4,7)")
	a.issues()
}

func TestALostReplyIsRecoveredByARead(t *testing.T) {
	for name, reply := range map[string]engine.Reply{"timeout": {Err: errTimeout}, "replay": {Matched: false}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.open()
			a := s.actor(0)
			reply.Table = a.send(a.prepare()).Table
			a.answer(reply)
			a.holds("")
			s.at(0.25)
			if swaps := a.sync(); swaps != 0 {
				t.Errorf("%d more swaps", swaps)
			}
			a.holds("0:[0,3)")
		})
	}
}

func TestANonceUnderAnotherHeaderGrantsNothing(t *testing.T) {
	s := newScene(t)
	s.open()
	a := s.actor(0)
	a.send(a.prepare())
	a.answer(engine.Reply{Err: errTimeout})
	s.cfg.Horizon = 5 * sec
	if err := s.administer(s.cfg, s.info, engine.Update); err != nil {
		t.Fatal(err)
	}
	s.at(0.25)
	a.answer(a.send(a.prepare()))
	a.holds("")
	s.wantEntry("0", 0, false)
}

func TestARenewalNeverLowersUntil(t *testing.T) {
	s := newScene(t)
	s.cfg.Horizon = 9 * sec
	s.open()
	a := s.actor(0)
	a.sync()
	s.cfg.Horizon = sec
	if err := s.administer(s.cfg, s.info, engine.Update); err != nil {
		t.Fatal(err)
	}
	s.at(4)
	a.sync()
	a.holds("0:[0,10)")
	s.wantEntry("0", 10, true)
}

func TestReleaseEndsAtTheLastTickUsed(t *testing.T) {
	for name, c := range map[string]struct {
		use   func(a *actor)
		until float64
	}{
		"unused": {func(*actor) {}, 10},
		"used":   {func(a *actor) { a.issues() }, 11},
		"borrowed": {func(a *actor) {
			for a.issues() < 11 { //nolint:revive // the condition does the work
			}
		}, 12},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.cfg.Borrow = sec
			s.open()
			s.at(10)
			a := s.actor(0)
			a.sync()
			c.use(a)
			a.close()
			a.refuses(engine.ErrClosed)
			a.sync()
			s.wantEntry("0", c.until, false)
			if !a.Done() {
				t.Error("it is not done")
			}
		})
	}
}

func TestReleaseDropsARenewalInFlight(t *testing.T) {
	s := newScene(t)
	s.open()
	a := s.actor(0)
	a.sync()
	a.issues()
	s.at(1)
	renewal := a.prepare()
	a.close()
	a.answer(a.send(renewal))
	a.holds("")
	a.sync()
	s.wantEntry("0", 1, false)
	if a.send(renewal).Matched {
		t.Error("a replay of the renewal landed")
	}
}

func TestReleaseLeavesAnotherNodesEntryAlone(t *testing.T) {
	s := newScene(t)
	s.open()
	a, b := s.actor(0), s.actor(0)
	a.sync()
	s.at(3)
	b.sync()
	a.close()
	a.sync()
	s.wantEntry("0", 6, true)
}

func TestAClaimInFlightAtCloseIsReleased(t *testing.T) {
	s := newScene(t)
	s.open()
	a := s.actor(0)
	reply := a.send(a.prepare())
	a.close()
	a.answer(reply)
	a.sync()
	s.wantEntry("0", 0, false)
}

func TestADamagedEntryKeepsItsWorkerOutOfUse(t *testing.T) {
	s := newScene(t)
	s.cfg.Worker = "0-1"
	s.open()
	s.store.primary.table.Entries = map[string]string{"0": "17 mine"}
	a, b := s.actor(0), s.actor(0)
	a.sync()
	a.holds("1:[0,3)")
	b.sync()
	b.holds("")

	s.cfg.Worker = "0"
	pinned := s.actor(0)
	pinned.sync()
	pinned.refuses(lease.ErrStore, `"17 mine"`)
}

func TestClaimsStayInThePoolAndPreferRegularWorkers(t *testing.T) {
	s := newScene(t)
	s.cfg.Worker, s.cfg.ExcludeWorkers = "5-10", "0-5,9"
	s.open()
	var got []int64
	for range 4 {
		a := s.actor(0)
		a.sync()
		got = append(got, a.Status().Workers...)
	}
	slices.Sort(got[:3])
	if want := []int64{6, 8, 10, 7}; !slices.Equal(got, want) {
		t.Errorf("claimed %v, want %v", got, want)
	}
	last := s.actor(0)
	last.sync()
	last.refuses(lease.ErrNoFreeWorker, "among the 4")
}
