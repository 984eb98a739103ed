package redisenv

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/firn-id/firn/internal/testenv"
)

const (
	slots = 16384
	// shards is the fewest that can vote one of their number out.
	shards = 3
)

// Cluster is three primaries with a replica each.
type Cluster struct {
	Primaries, Replicas []*Server // as they started, by shard
}

// StartCluster returns a Cluster that is ready to fail over. It does so by itself
// when a primary has been silent for two seconds.
func StartCluster(t testing.TB, o Options) *Cluster {
	t.Helper()
	var nodes []*Server
	for i := range 2 * shards {
		own, bus := o, testenv.FreePort(t)
		own.Config = append([]string{"cluster-enabled yes", "cluster-node-timeout 2000", "cluster-port " + strconv.Itoa(bus)}, o.Config...)
		node := Start(t, own)
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		if i < shards {
			node.Do("CLUSTER", "ADDSLOTSRANGE", i*slots/shards, (i+1)*slots/shards-1)
		}
		for _, other := range nodes {
			other.Do("CLUSTER", "MEET", "127.0.0.1", node.port, bus)
		}
		nodes = append(nodes, node)
	}
	c := &Cluster{Primaries: nodes[:shards], Replicas: nodes[shards:]}
	ctx := context.Background()
	for i, replica := range c.Replicas {
		id := c.Primaries[i].Do("CLUSTER", "MYID").(string)
		testenv.Eventually(t, "a node to know its primary", func() error { return replica.Client.ClusterReplicate(ctx, id).Err() })
	}
	for _, replica := range c.Replicas {
		replica.Await("master_link_status", "up")
	}
	for _, node := range nodes {
		testenv.Eventually(t, "the Cluster to form", func() error {
			info, known := node.Client.ClusterInfo(ctx).Val(), node.Client.ClusterNodes(ctx).Val()
			if !strings.Contains(info, "cluster_state:ok") || strings.Count(known, "slave") != shards {
				return fmt.Errorf("%s knows\n%s", node.Addr(), known)
			}
			return nil
		})
	}
	return c
}

// URL returns the Cluster's store URL.
func (c *Cluster) URL() string {
	return c.Primaries[0].options.url("+cluster", "", url.Values{}, c.Primaries...)
}

// Shard returns the primary and the replica, as they started, that hold a key.
func (c *Cluster) Shard(key string) (primary, replica *Server) {
	slot, i := int(c.Primaries[0].Do("CLUSTER", "KEYSLOT", key).(int64)), 0
	for slot >= (i+1)*slots/shards {
		i++
	}
	return c.Primaries[i], c.Replicas[i]
}
