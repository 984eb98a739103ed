package redis_test

import (
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/redis"
	"github.com/firn-id/firn/store/storeurl"
)

// Opening contacts nothing, so these need no server.
func TestNames(t *testing.T) {
	for url, want := range map[string]string{
		"redis://127.0.0.1":                       "redis://127.0.0.1:6379",
		"REDISS://u:hunter2@[::1]:7/3":            "rediss://[::1]:7/3",
		"redis://:hunter2@127.0.0.1/?tls=true":    "redis://127.0.0.1:6379",
		"redis+cluster://127.0.0.1,127.0.0.1:7/0": "redis+cluster://127.0.0.1:6379,127.0.0.1:7/0",
		"rediss+cluster://127.0.0.1":              "rediss+cluster://127.0.0.1:6379",
		"rediss+sentinel://127.0.0.1/m":           "rediss+sentinel://127.0.0.1:26379/m",

		"redis+sentinel://:hunter2@127.0.0.1,127.0.0.1:7/m/2?sentinel_password=hunter2": "redis+sentinel://127.0.0.1:26379,127.0.0.1:7/m/2",
	} {
		s := must[store.Store](t)(storeurl.Open(t.Context(), url))
		if got := s.Info(); got != (store.Info{Name: want}) {
			t.Errorf("%s has %+v, want the name %s", url, got, want)
		}
		for range 2 {
			if err := s.Close(); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestBadURLs(t *testing.T) {
	for url, says := range map[string]string{
		"":                                            "start it with",
		"hunter2:x@127.0.0.1":                         "start it with",
		"redis://":                                    "host 1",
		"redis://:hunter2":                            "host 1",
		"redis://:hunter2%zz@127.0.0.1":               "escape",
		"redis://u:1/hunter2@127.0.0.1":               "%2F",
		"redis://hunter2@127.0.0.1":                   ":PASSWORD@",
		"redis://127.0.0.1/hunter2":                   "not a number",
		"redis://127.0.0.1/-1":                        "not a number",
		"redis://127.0.0.1,127.0.0.1:7":               "one host",
		"redis://127.0.0.1?password=hunter2":          `unknown parameter "password"`,
		"redis://127.0.0.1?sentinel_password=hunter2": "unknown parameter",
		"rediss://127.0.0.1?tls=false":                "contradicts",
		"rediss://127.0.0.1?tls_cert=x":               "go together",
		"redis+cluster://127.0.0.1/1":                 "database 0",
		"redis+sentinel://:hunter2@127.0.0.1":         "/MASTER",
		"redis+sentinel://127.0.0.1/m/x":              "not a number",

		"redis+sentinel://127.0.0.1/m?sentinel_username=u": "sentinel_password",
	} {
		_, err := redis.Open(t.Context(), url)
		wantError(t, err, permanent, says)
	}
}

func TestRefusedClients(t *testing.T) {
	// No connection is made, whatever go-redis starts in the background.
	nowhere := dialer(func() string { return "no port" })
	failover := &goredis.FailoverOptions{MasterName: "m", SentinelAddrs: []string{"127.0.0.1:1"}, Dialer: nowhere}
	for _, c := range []struct {
		client goredis.UniversalClient
		says   string
	}{
		{goredis.NewFailoverClient(failover), "NewSentinel"},
		{goredis.NewFailoverClusterClient(failover), "NewSentinel"},
		{goredis.NewUniversalClient(&goredis.UniversalOptions{MasterName: "m", Addrs: failover.SentinelAddrs, Dialer: nowhere}), "NewSentinel"},
		{goredis.NewRing(&goredis.RingOptions{}), "*redis.Ring"},
	} {
		_, err := redis.New(c.client)
		wantError(t, err, permanent, c.says)
		if err := c.client.Close(); err != nil {
			t.Error(err)
		}
	}
	for _, client := range []goredis.UniversalClient{nil, (*goredis.Client)(nil), (*goredis.ClusterClient)(nil)} {
		_, err := redis.New(client)
		wantError(t, err, permanent, "not nil")
	}
	for _, o := range []*goredis.FailoverOptions{nil, {MasterName: "m"}, {SentinelAddrs: failover.SentinelAddrs}} {
		_, err := redis.NewSentinel(o)
		wantError(t, err, permanent, "MasterName and SentinelAddrs")
	}
}
