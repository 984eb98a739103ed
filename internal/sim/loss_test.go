package sim

import (
	"testing"
	"time"

	"github.com/firn-id/firn/internal/engine"
	"github.com/firn-id/firn/internal/engine/lease"
	"github.com/firn-id/firn/internal/table"
)

func TestANewcomerStartsOnASpareAndMovesOn(t *testing.T) {
	s := newDefaultScene(t)
	s.cfg.Worker = "6-7"
	a := s.actor(0)
	a.sync()
	s.syncUntil(3, a)
	a.refuses(lease.ErrNoFreeWorker, "is new", "00:00:03.001Z")
	s.syncUntil(3.001, a)
	a.holds("7:[3.001,4.002)")

	s.syncUntil(92, a)
	a.issues()
	s.syncUntil(92.001, a)
	a.holds("6:[92.001,102.001)")
	s.wantEntry("7", 92.001, false)
}

func TestARunningNodeRenewsThroughALoss(t *testing.T) {
	s := newDefaultScene(t)
	s.cfg.Worker = "3"
	s.open()
	a := s.actor(0)
	a.sync()
	s.syncUntil(20, a)
	s.store.wipe()
	s.syncUntil(24, a)
	a.holds("3:[0,113.334)")
	s.wantEntry("3", 113.334, true)
	if status := a.Status(); status.StoreLosses != 1 || status.Trouble != nil {
		t.Errorf("status %+v, want one loss and no trouble", status)
	}
}

func TestAPausedNodeDoesNotResumeOnAWorkerTakenAfterAWipe(t *testing.T) {
	s := newScene(t)
	s.open()
	a, b := s.actor(0), s.actor(0)
	a.sync()
	a.issues()
	s.store.wipe()
	s.syncUntil(4, b)
	b.issues()
	a.refuses(engine.ErrNoReservation)
	a.sync()
	a.refuses(lease.ErrNoFreeWorker)
}

func TestWorkersStayClosedWhileADeposedPrimaryMayGrant(t *testing.T) {
	s := newScene(t)
	s.store.overlap = 5 * sec
	s.open()
	a, b := s.actor(0), s.actor(0)
	a.server = s.store.failOver(s.store.snapshot(), 5*sec)
	b.sync()
	s.at(5)
	a.sync()
	a.holds("0:[5,8)")
	s.syncUntil(8, b)
	b.holds("0:[8,11)")
}

func TestARepairWritesTheLargestOverlapKnown(t *testing.T) {
	for name, c := range map[string]struct {
		lose  func(s *scene)
		fresh bool // the repairing node starts after the loss
		want  int64
	}{
		"the store's":      {func(s *scene) { s.store.wipe(); s.store.overlap = 9 * sec }, true, 9000},
		"the old header's": {func(s *scene) { s.store.restart(s.store.snapshot()) }, true, 5000},
		"the node's":       {func(s *scene) { s.store.restart(table.Table{}) }, false, 5000},
		"the user's":       {func(s *scene) { s.store.wipe(); s.store.overlap, s.cfg.Overlap = 9*sec, sec }, true, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.store.overlap = 5 * sec
			s.open()
			a := s.actor(0)
			a.sync()
			s.store.overlap = 0
			c.lose(s)
			if c.fresh {
				a = s.actor(0)
			}
			s.at(1)
			a.repair()
			if got := s.header().OverlapMs; got != c.want {
				t.Errorf("overlap %d ms, want %d", got, c.want)
			}
		})
	}
}

func TestTheSecondStepOfARepairAddsAnOverlapThatTheFirstMissed(t *testing.T) {
	s := newScene(t)
	s.open()
	s.store.overlap = 5 * sec
	a := s.actor(0)
	a.sync()
	s.store.overlap = 0
	s.store.wipe()
	s.actor(0).answerFirstSwap()
	s.at(1)
	a.repair()
	if got := s.header().OverlapMs; got != 5000 {
		t.Errorf("overlap %d ms", got)
	}
}

func TestAStoreThatKeepsForgettingIsNotHammered(t *testing.T) {
	s := newScene(t)
	a := s.actor(0)
	for calls := 0; ; calls++ {
		request, _ := a.poll()
		if request == nil {
			break
		} else if calls > 50 {
			t.Fatal("it never pauses")
		}
		s.store.wipe()
		a.answer(a.send(request))
	}
	s.syncUntil(4, a)
	a.issues()
}

func TestNodesThatKeepFailingToStartSpreadTheirTries(t *testing.T) {
	s, pauses := newScene(t), make(map[time.Duration]bool)
	for range 20 {
		a := s.actor(0)
		for range 2 {
			s.now += 2 * sec
			a.poll()
			a.answer(engine.Reply{Err: errTimeout})
		}
		_, pause := a.poll()
		if pauses[pause] = true; pause < sec/4 || pause > sec*5/4 {
			t.Errorf("it pauses for %v", pause)
		}
	}
	if len(pauses) < 10 {
		t.Errorf("the pauses are %v", pauses)
	}
}

func TestASinceInTheFutureIsALoss(t *testing.T) {
	s := newScene(t)
	s.actor(time.Hour).repair()
	b := s.actor(0)
	b.sync()
	s.syncUntil(3, b)
	b.holds("0:[3,6)")
}

func TestASkewedNodeIsRefusedAtStart(t *testing.T) {
	for _, offset := range []time.Duration{-1001 * time.Millisecond, 1001 * time.Millisecond} {
		for _, open := range []bool{false, true} {
			s := newDefaultScene(t)
			if open {
				s.open()
			}
			s.at(10)
			a := s.actor(offset)
			if swaps := a.sync(); swaps != 0 || !a.Done() {
				t.Errorf("offset %v: %d swaps, done %v", offset, swaps, a.Done())
			}
			a.refuses(lease.ErrClockSkew, "00:00:10.000Z", lease.FormatMs(a.host.trueWall().UnixMilli()))
		}
	}
}

func TestARunningNodeThatFallsBehindDoesNotRepair(t *testing.T) {
	s := newScene(t)
	s.cfg.MaxSkew, s.store.hasClock = sec, true
	s.open()
	a := s.actor(0)
	a.sync()
	s.at(11)
	a.host.offset, a.host.slept = -10*sec, 10*sec // both of its clocks stood still
	s.store.wipe()
	if swaps := a.sync(); swaps != 0 {
		t.Errorf("%d swaps", swaps)
	}
	wantError(t, a.Status().Trouble, lease.ErrClockSkew)
}

func TestASlowReplyCannotVouchForTheClock(t *testing.T) {
	s := newDefaultScene(t)
	s.open()
	a := s.actor(1500 * time.Millisecond)
	read, _ := a.poll()
	s.at(0.9)
	reply := a.send(read)
	s.at(3)
	a.answer(reply)
	if request, _ := a.poll(); request != nil || a.Done() {
		t.Errorf("it goes on with %+v (done: %v), want a pause", request, a.Done())
	}
}

func TestAHostThatJustResumedDoesNotDateARepair(t *testing.T) {
	s := newScene(t)
	s.open()
	asleep, a := s.actor(0), s.actor(0)
	read, _ := asleep.poll()
	s.at(100)
	asleep.host.slept = 100 * sec
	a.sync()
	s.store.wipe()
	s.actor(0).answerFirstSwap()

	asleep.answer(asleep.send(read))
	asleep.sync()
	s.syncUntil(102.9, asleep)
	asleep.holds("")
	if since := seconds(*s.header().SinceMs); since < 100 {
		t.Errorf("since is %v, before the loss", since)
	}
}

func (a *actor) answerFirstSwap() { a.answer(a.send(a.prepare())) }
