package drill_test

import (
	"testing"
	"time"

	"github.com/firn-id/firn/internal/testenv/mysqlenv"
)

func eachFlavor(t *testing.T, run func(*testing.T, *mysqlenv.Server)) {
	t.Parallel()
	for _, flavor := range mysqlenv.Flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			run(t, mysqlenv.Start(t, flavor))
		})
	}
}

func TestMySQLCrash(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqlenv.Server) {
		crashDatabase(t, server.URL(), server.Crash, func() { server.Restart() })
	})
}

// The dump has the header but not the claim, and the server keeps running.
func TestMySQLRestore(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqlenv.Server) {
		var dump string
		forgetHolder(t, server.Addr(), func(addr string) string { return mysqlenv.URL(addr, "firn") },
			func() {
				dump = server.Dump(t, "firn")
				time.Sleep(time.Second) // a table's time of creation is in seconds
			},
			func() { server.Exec(t, "firn", dump) },
			func() string {
				return server.Exec(t, "firn", "SELECT COUNT(*) FROM firn_reservations WHERE entry <> ''")
			})
	})
}
