package etcd

import (
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firn-id/firn/store"
)

// SetLongHistory spares a test from writing millions of revisions.
func (s *Store) SetLongHistory(revisions int64) { s.compaction.limit = revisions }

// JudgeSize spares a test from writing gigabytes.
func JudgeSize(sizeBytes, quotaBytes int64) []store.Finding {
	status := &clientv3.StatusResponse{Header: &etcdserverpb.ResponseHeader{}, DbSize: sizeBytes, DbSizeQuota: quotaBytes}
	return (&member{name: "m"}).judge(status, 0)
}
