package redis

import (
	"context"
	"fmt"

	goredis "github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/store"
)

// single is the route to one address.
type single struct{ client *goredis.Client }

func (single) failsOver() bool { return false }

func (s single) do(_ context.Context, _ string, op func(*goredis.Client) error) error {
	err := op(s.client)
	if _, moved := goredis.IsMovedError(err); moved {
		return store.Permanent(fmt.Errorf("%w; the server is part of a Cluster: use redis+cluster://, or a ClusterClient", err))
	}
	return err
}

// cluster is the route to the primary of a key's slot. A ClusterClient's own
// pipelines will not do: they send INFO to any node, and may read from replicas.
type cluster struct{ client *goredis.ClusterClient }

func (cluster) failsOver() bool { return true }

func (c cluster) do(ctx context.Context, key string, op func(*goredis.Client) error) error {
	primary, err := c.client.MasterForKey(ctx, key)
	if err == nil {
		err = op(primary)
	}
	if err != nil {
		c.client.ReloadState(ctx) // in the background, for the next call
	}
	return err
}
