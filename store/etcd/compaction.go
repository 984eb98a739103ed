package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// longHistory is about a fifth of the default quota in renewals, and more than
	// 2,500 nodes write in an hour, the retention that the remedy names. etcd does
	// not tell clients its settings, so the history kept is all there is to go by.
	longHistory = 2_000_000
	// probeEvery keeps the probe's round trip rare.
	probeEvery = 10 * time.Minute
)

// compaction looks out for a cluster that keeps too much history.
type compaction struct {
	limit   int64 // replaces longHistory, in tests
	dueNs   atomic.Int64
	tooLong atomic.Bool
}

func (c *compaction) revisions() int64 { return cmp.Or(c.limit, longHistory) }

// watch probes the cluster if that is due. A probe that fails waits for the next.
func (c *compaction) watch(ctx context.Context, m *members, t table, revision int64) {
	now, due := time.Now(), c.dueNs.Load()
	if revision <= c.revisions() || now.UnixNano() < due || !c.dueNs.CompareAndSwap(due, now.Add(probeEvery).UnixNano()) {
		return
	}
	if kept, err := keeps(ctx, m, t, revision-c.revisions()); err == nil {
		c.tooLong.Store(kept)
	}
}

func (c *compaction) warning() string {
	if !c.tooLong.Load() {
		return ""
	}
	return c.problem() + "; " + compactRemedy
}

func (c *compaction) problem() string {
	return fmt.Sprintf("etcd keeps more than %d revisions: without compaction, renewals fill its quota and it refuses all writes", c.revisions())
}

// keeps reports whether a revision has yet to be compacted away.
func keeps(ctx context.Context, m *members, t table, revision int64) (bool, error) {
	err := m.all[m.preferred.Load()].call(ctx, func(ctx context.Context, c *clientv3.Client) error {
		_, err := c.Get(ctx, t.header(), clientv3.WithRev(revision), clientv3.WithCountOnly())
		return err
	})
	if errors.Is(err, rpctypes.ErrCompacted) {
		return false, nil
	}
	return err == nil, err
}
