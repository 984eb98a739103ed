package redisenv

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/testenv"
)

// MasterName is the name by which the sentinels know their primary.
const MasterName = "main"

// SentinelSet is a primary, a replica and three sentinels.
type SentinelSet struct {
	Servers   []*Server // the first starts as the primary
	Sentinels []*Server
}

// StartSentinels returns a set that is ready to fail over. It does so by itself
// when its primary has been silent for two seconds.
func StartSentinels(t testing.TB, o Options) *SentinelSet {
	t.Helper()
	primary := Start(t, o)
	set := &SentinelSet{Servers: []*Server{primary, primary.Replica()}}
	for range 3 {
		set.Sentinels = append(set.Sentinels, start(t, o, o.SentinelPassword, []string{
			fmt.Sprintf("sentinel monitor %s 127.0.0.1 %d 2", MasterName, primary.port),
			"sentinel auth-user " + MasterName + " " + peerUser,
			"sentinel auth-pass " + MasterName + " " + peerUser,
			"sentinel down-after-milliseconds " + MasterName + " 2000",
			"sentinel failover-timeout " + MasterName + " 4000", // a split vote is retried after twice this
		}, "--sentinel"))
	}
	for _, s := range set.Sentinels {
		s.Await("master0", fmt.Sprintf("name=%s,status=ok,address=%s,slaves=1,sentinels=3", MasterName, primary.Addr()))
	}
	return set
}

// URL returns the set's store URL.
func (s *SentinelSet) URL() string {
	o, query := s.Servers[0].options, url.Values{}
	if o.SentinelPassword != "" {
		query.Set("sentinel_password", o.SentinelPassword)
	}
	return o.url("+sentinel", "/"+MasterName, query, s.Sentinels...)
}

// AwaitPrimary returns when every sentinel that runs names the server.
func (s *SentinelSet) AwaitPrimary(server *Server) {
	server.t.Helper()
	for _, sentinel := range s.Sentinels {
		testenv.Eventually(server.t, "the sentinels to name "+server.Addr(), func() error {
			select {
			case <-sentinel.Exited():
				return nil
			default:
			}
			named, err := sentinel.Client.Do(context.Background(), "SENTINEL", "GET-MASTER-ADDR-BY-NAME", MasterName).StringSlice()
			if err == nil && net.JoinHostPort(named[0], named[1]) != server.Addr() {
				err = fmt.Errorf("one names %v", named)
			}
			return err
		})
	}
}

// Failover has a sentinel depose a healthy primary, and returns the new one.
func (s *SentinelSet) Failover() *Server {
	t := s.Servers[0].t
	t.Helper()
	var next *Server
	testenv.Eventually(t, "a failover to start", func() error {
		i := slices.IndexFunc(s.Servers, func(s *Server) bool { return s.Info("role") == "slave" })
		if i < 0 {
			return goredis.Nil
		}
		next = s.Servers[i]
		return s.Sentinels[0].Client.Do(context.Background(), "SENTINEL", "FAILOVER", MasterName).Err()
	})
	s.AwaitPrimary(next)
	return next
}
