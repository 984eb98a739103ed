//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/testenv"
	"github.com/firn-id/firn/internal/testenv/pgenv"
	"github.com/firn-id/firn/internal/testenv/redisenv"
)

const (
	processes = 20
	atOnce    = 4 // restart together

	asService = "NOTES_TEST_SERVICE" // makes the test binary the service
)

func TestMain(m *testing.M) {
	if os.Getenv(asService) != "" {
		main()
		return
	}
	m.Run()
}

var client = &http.Client{Timeout: time.Minute}

// instance is one place in the fleet. To lock it takes it out of the load balancer.
type instance struct {
	sync.Mutex
	addr    string
	cmd     *exec.Cmd
	process *testenv.Process
	ids     []firn.ID // of the inserts that succeeded
}

func (c *instance) start(t *testing.T, env []string) {
	c.cmd = exec.Command(os.Args[0], "-listen", c.addr)
	c.cmd.Env = env
	c.process = testenv.Start(t, c.cmd)
}

// join waits until the process is ready, and gives it a first insert.
func (c *instance) join(t *testing.T) {
	testenv.Eventually(t, c.addr+" to be ready", func() error {
		reply, err := client.Get("http://" + c.addr + "/ready")
		if err != nil {
			return err
		}
		if reply.StatusCode != http.StatusOK {
			err = fmt.Errorf("it answers %s", reply.Status)
		}
		_ = reply.Body.Close()
		return err
	})
	if err := c.insert(); err != nil {
		t.Fatal(err)
	}
}

func (c *instance) insert() error {
	reply, err := client.Post("http://"+c.addr+"/notes", "application/json", strings.NewReader(`{"text": "hello"}`))
	if err != nil {
		return err
	}
	defer reply.Body.Close() //nolint:errcheck // only read
	var n note
	if err := json.NewDecoder(reply.Body).Decode(&n); err != nil || reply.StatusCode != http.StatusCreated {
		return fmt.Errorf("an insert at %s gave %s", c.addr, reply.Status)
	}
	c.ids = append(c.ids, n.ID)
	return nil
}

func (c *instance) load(ctx context.Context, t *testing.T) {
	for pace := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-pace {
		if !c.TryLock() {
			continue
		}
		err := c.insert()
		c.Unlock()
		if err != nil {
			t.Error(err)
			return
		}
	}
}

func TestRollingRestart(t *testing.T) {
	db := pgenv.Start(t, "fsync=off")
	schema, err := os.ReadFile("schema.sql")
	if err != nil {
		t.Fatal(err)
	}
	db.Exec(t, "postgres", string(schema))
	env := []string{
		asService + "=1", "GORACE=atexit_sleep_ms=0",
		"FIRN_STORE=" + redisenv.Start(t, redisenv.Options{}).URL(), "DATABASE_URL=" + db.URL() + "?pool_max_conns=4",
	}

	// All start at once, on a Redis that has never seen firn.
	fleet := make([]*instance, processes)
	for i := range fleet {
		fleet[i] = &instance{addr: testenv.Addr(testenv.FreePort(t))}
		fleet[i].start(t, env)
	}
	var traffic sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer traffic.Wait()
	defer stop()
	for _, c := range fleet {
		c.join(t)
		traffic.Go(func() { c.load(ctx, t) })
	}

	for batch := range slices.Chunk(fleet, atOnce) {
		for _, c := range batch {
			c.Lock()
			c.process.Signal(syscall.SIGTERM)
		}
		for _, c := range batch {
			if <-c.process.Exited(); !c.cmd.ProcessState.Success() {
				t.Errorf("%s ended with %v", c.addr, c.cmd.ProcessState)
			}
			c.start(t, env)
		}
		for _, c := range batch {
			c.join(t)
			c.Unlock()
		}
	}
	stop()
	traffic.Wait()

	var ids []firn.ID
	for _, c := range fleet {
		ids = append(ids, c.ids...)
	}
	slices.Sort(ids)
	rows := strings.Fields(db.Exec(t, "postgres", "SELECT id FROM notes ORDER BY id"))
	if !slices.EqualFunc(ids, rows, func(id firn.ID, row string) bool { return id.String() == row }) {
		t.Errorf("the %d IDs that clients got are not the table's %d keys", len(ids), len(rows))
	}
	t.Logf("%d inserts by %d processes", len(ids), 2*processes)
}
