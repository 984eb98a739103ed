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

		// Cluster ID and term are as they were, and revisions repeat.
		if matched, status, err := open(t, c.URL()).Swap(t.Context(), ns, store.Swap{Header: lost, NewHeader: "h"}); matched || status != saved.Status {
			t.Errorf("a swap of a lost header = %v, %+v, %v", matched, status, err)
		}
		// A read of one entry goes by the revision alone.
		_, err := witness.Read(t.Context(), ns, "1")
		wantError(t, err, false, "restore")
		recovers(t, witness)
		wantNew("a handle that was open has seen the restore")
	}

	c.Restore(snapshot, "--initial-cluster-token", "restored")
	recovers(t, open(t, c.URL()))
	wantNew("the restore had a new token")
}

// No handle from before the restore makes a call, and the token is the same.
func TestRestoreShowsToNewcomer(t *testing.T) {
	t.Parallel()
	c := etcdenv.Start(t, etcdenv.Config{})
	seen := map[string]bool{}
	for restores := range 3 { // the last is of a cluster that was itself restored
		s := open(t, c.URL())
		if restores > 0 {
			_, err := s.Read(t.Context(), ns)
			wantError(t, err, false, "restore")
		}
		for range 3 {
			write(t, s)
		}
		got := read(t, open(t, c.URL())).Status.Incarnation
		if seen[got] {
			t.Fatalf("after %d restores the incarnation is %s again", restores, got)
		}
		seen[got] = true
		if restores < 2 {
			snapshot := c.Snapshot()
			write(t, s)
			_ = s.Close()
			c.Restore(snapshot)
		}
	}
}
