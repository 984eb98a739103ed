package file

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"
)

// childVariable turns the test binary into a child that increments a counter.
const childVariable = "FIRN_TEST_FILE_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		m.Run()
	} else if err := runChild(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runChild prints each count once the store has acknowledged it.
func runChild(dir, times string) error {
	s, err := Open(dir)
	if err != nil {
		return err
	}
	left, err := strconv.Atoi(times)
	if err != nil {
		return err
	}
	for range left {
		n, status, err := increment(context.Background(), s)
		if err != nil {
			return err
		}
		fmt.Println(n, status.Incarnation)
	}
	return nil
}

type child struct {
	*exec.Cmd
	lines *bufio.Scanner
}

func startChild(t *testing.T, dir string, times int) child {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, dir, strconv.Itoa(times))
	cmd.Env = append(os.Environ(), childVariable+"=1")
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	return child{cmd, bufio.NewScanner(out)}
}

// next returns the child's next acknowledged count, or 0 once it has ended.
func (c child) next(t *testing.T) (n int, incarnation string) {
	if c.lines.Scan() {
		_, err := fmt.Sscan(c.lines.Text(), &n, &incarnation)
		must(t, err)
	}
	return n, incarnation
}

func TestProcessesRace(t *testing.T) {
	const processes, each = 6, 50
	dir := t.TempDir()
	var children []child
	for range processes {
		children = append(children, startChild(t, dir, each))
	}
	counts, incarnations := map[int]bool{}, map[string]bool{}
	for _, c := range children {
		for n, incarnation := c.next(t); n > 0; n, incarnation = c.next(t) {
			counts[n], incarnations[incarnation] = true, true
		}
		must(t, c.Wait())
	}
	final := count(read(t, &Store{dir: dir}))
	if len(counts) != processes*each || final != processes*each || len(incarnations) != 1 {
		t.Errorf("%d distinct counts up to %d in %d incarnations, want %d in 1", len(counts), final, len(incarnations), processes*each)
	}
}

func TestKillAtAnyPoint(t *testing.T) {
	const kills = 100
	s, f := newStore(t)
	before := read(t, s).Status
	random := rand.New(rand.NewPCG(1, 2))
	for range kills {
		c := startChild(t, s.dir, math.MaxInt32)
		acknowledged, _ := c.next(t)
		if acknowledged == 0 {
			t.Fatalf("the child wrote nothing: %v", c.Wait())
		}
		// Spin, since a sleep ends on a coarse step.
		for end := time.Now().Add(time.Duration(random.Int64N(int64(3 * time.Millisecond)))); time.Now().Before(end); {
			continue
		}
		must(t, c.Process.Kill())
		for n, _ := c.next(t); n > 0; n, _ = c.next(t) {
			acknowledged = n
		}
		_ = c.Wait() // reports the kill

		got := read(t, s)
		if n := count(got); n != acknowledged && n != acknowledged+1 {
			t.Fatalf("count %d, after %d was acknowledged", n, acknowledged)
		}
		if got.Status != before {
			t.Fatalf("a kill changed the incarnation from %+v to %+v", before, got.Status)
		}
	}
	advance(t, s)
	wantNoLitter(t, f)
}
