package etcd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firn-id/firn/store"
)

var errRewound = errors.New("the cluster's revision or its log went back, as they do after a restore; the table now counts as lost")

// transact runs ops if expected holds, and returns the status with the reply.
//
// The incarnation is the cluster's ID, the Raft term and the table's rewound
// key. A restore keeps the ID unless it is given a new token, and starts again
// from term 2, which may well be the term in the snapshot's header. Two signs are
// left: a revision below an earlier reply's, and a log that is too short (see
// [Store.checkIndex]). Whoever sees one writes a nonce to the rewound key.
//
// A member that has just caught up may report the term before. That is harmless:
// its data is current, and the worst that follows is a needless repair.
func (s *Store) transact(ctx context.Context, t table, expected []clientv3.Cmp, ops []clientv3.Op) (*clientv3.TxnResponse, store.Status, error) {
	floor := s.revisions.floor(t) // before the call, which therefore cannot see less
	getRewound := clientv3.OpGet(t.rewound())
	reply, err := s.members.txn(ctx, expected, append(ops, getRewound), []clientv3.Op{getRewound})
	if err != nil {
		return nil, store.Status{}, err
	}
	if reply.Header.Revision < floor {
		return nil, store.Status{}, s.markRewound(ctx, t)
	}
	s.revisions.update(t, func(floor int64) int64 { return max(floor, reply.Header.Revision) })

	incarnation := fmt.Sprintf("%x.%d", reply.Header.ClusterId, reply.Header.RaftTerm)
	if rewound := reply.Responses[len(reply.Responses)-1].GetResponseRange().GetKvs(); len(rewound) > 0 {
		incarnation += fmt.Sprintf(".%.16x", rewound[0].Value)
	}
	return reply, store.Status{Incarnation: incarnation, Warning: s.compaction.warning()}, nil
}

// markRewound returns the error for the call that found a sign of a restore.
func (s *Store) markRewound(ctx context.Context, t table) error {
	// No reply counts until the nonce is written, even if the revision catches up.
	s.revisions.update(t, func(int64) int64 { return math.MaxInt64 })
	reply, err := s.members.txn(ctx, nil, []clientv3.Op{clientv3.OpPut(t.rewound(), rand.Text()), clientv3.OpDelete(t.index())}, nil)
	if err != nil {
		return err
	}
	s.revisions.update(t, func(int64) int64 { return reply.Header.Revision })
	return errRewound
}

// revisions has the highest revision that came with a reply about each table.
type revisions struct {
	mu   sync.Mutex
	seen map[table]int64
}

func (r *revisions) floor(t table) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen[t]
}

func (r *revisions) update(t table, next func(int64) int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen == nil {
		r.seen = map[table]int64{}
	}
	r.seen[t] = next(r.seen[t])
}
