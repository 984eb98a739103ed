package redis_test

import (
	"strings"
	"testing"

	"github.com/firn-id/firn/internal/testenv/redisenv"
	"github.com/firn-id/firn/store"
)

// wantFindings takes part of each problem, with "!" before a severe one.
func wantFindings(t *testing.T, s store.Examiner, want ...string) {
	t.Helper()
	got, err := s.Examine(t.Context(), ns)
	if err != nil || len(got) != len(want) {
		t.Fatalf("Examine = %+v, %v; want %q", got, err, want)
	}
	for i, f := range got {
		text, severe := strings.CutPrefix(want[i], "!")
		if !strings.Contains(f.Problem, text) || f.Severe != severe || f.Remedy == "" {
			t.Errorf("found %+v, want %q", f, want[i])
		}
	}
}

func TestExamine(t *testing.T) {
	onBoth(t, func(t *testing.T, o redisenv.Options) {
		o.Config = []string{"appendonly yes", "appendfsync always"}
		server := redisenv.Start(t, o)
		s := open(t, server.URL())
		wantFindings(t, s)

		server.Do("CONFIG", "SET", "appendfsync", "everysec", "maxmemory", "1gb", "maxmemory-policy", "volatile-lru")
		wantFindings(t, s, "appendfsync is everysec")
		server.Do("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
		wantFindings(t, s, "appendfsync is everysec", "can evict")
		server.Do("ACL", "SETUSER", "firn", "on", ">hunter2", "~*", "+@all", "-config")
		limited := open(t, "redis://firn:hunter2@"+server.Addr())
		wantFindings(t, limited, "not checked", "can evict")

		server.Do("CONFIG", "SET", "appendonly", "no", "maxmemory", 0)
		wantFindings(t, s, "nothing on disk")
		wantFindings(t, limited, "appendonly is off")

		server.Replica()
		wantFindings(t, limited, "appendonly is off", "has replicas")
		server.Sync()
		server.Do("CONFIG", "SET", "min-replicas-to-write", 1)
		wantFindings(t, limited, "appendonly is off")

		if n := server.Do("DBSIZE"); n != int64(0) {
			t.Errorf("Examine left %d keys", n)
		}
		server.Kill()
		_, err := s.Examine(t.Context(), ns)
		wantError(t, err, passing, "refused")
	})
}
