package etcd_test

import (
	"testing"

	"github.com/firn-id/firn/internal/testenv/etcdenv"
	"github.com/firn-id/firn/store"
)

func TestRestartShows(t *testing.T) {
	t.Parallel()
	c := etcdenv.Start(t, etcdenv.Config{})
	s := open(t, c.URL())
	write(t, s)
	before := read(t, s)
	c.Members[0].Kill()
	c.Members[0].Start()
	c.Wait()
	after := read(t, open(t, c.URL()))
	if after.Header != before.Header || after.Status.Incarnation == before.Status.Incarnation {
		t.Errorf("%+v, then %+v: want the same header in another incarnation", before, after)
	}
	if after.Status.Overlap != 0 || !after.Status.Clock.IsZero() {
		t.Errorf("%+v: want no overlap and no clock", after.Status)
	}
}

func TestRestore(t *testing.T) {
	t.Parallel()
	c := etcdenv.Start(t, etcdenv.Config{})
	witness := open(t, c.URL())
	write(t, witness)
	saved, snapshot := read(t, witness), c.Snapshot()
	seen := map[string]bool{saved.Status.Incarnation: true}
	wantNew := func(why string) {
		t.Helper()
		got := read(t, open(t, c.URL())).Status.Incarnation
		if seen[got] {
			t.Errorf("%s: the incarnation is %s again", why, got)
		}
		seen[got] = true
	}

	for range 2 {
		write(t, witness)
		write(t, witness)
		lost := read(t, witness).Header
		c.Restore(snapshot)

		// The limit that the docs state: cluster ID and term are as they were.
		newcomer := open(t, c.URL())
		if got := read(t, newcomer); got.Header != saved.Header || got.Status != saved.Status {
			t.Errorf("a newcomer read %+v, want %+v", got, saved)
		}
		// Revisions repeat, and a swap must not take that for a match.
		write(t, newcomer)
		if matched, _, err := newcomer.Swap(t.Context(), ns, store.Swap{Header: lost, NewHeader: "h"}); matched || err != nil {
			t.Errorf("a swap of a lost header = %v, %v", matched, err)
		}
		recovers(t, witness)
		wantNew("a handle that was open has seen the restore")
	}

	c.Restore(snapshot, "--initial-cluster-token", "restored")
	wantNew("the restore had a new token")
}
