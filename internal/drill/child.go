package drill

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/storeurl"
)

const (
	// specVariable holds a node's spec, and makes the test binary that node.
	specVariable = "FIRN_DRILL_NODE"
	// callTimeout is how long a call may wait before it counts as failed.
	callTimeout = time.Second
	// reopenEvery is how soon a start that was refused is tried again, as a
	// supervisor would.
	reopenEvery = 250 * time.Millisecond
	// statusEvery is how often a node looks for a grant. One that moves the end
	// of the reservation by less is not told from the clock's jitter.
	statusEvery = 100 * time.Millisecond
)

// generator is firn's, or the control's.
type generator interface {
	Next(context.Context) (firn.ID, error)
	Layout() firn.Layout
	Status() firn.Status
	Close() error
}

type child struct {
	spec
	out *json.Encoder
}

// runChild is the life of a node's process, which lasts until stdin is closed.
func runChild(text string) error {
	var c child
	if err := json.Unmarshal([]byte(text), &c.spec); err != nil {
		return err
	}
	file, err := os.OpenFile(c.Record, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	c.out = json.NewEncoder(file)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()

	st, err := storeurl.Open(ctx, c.URL)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		g, err := c.open(ctx, st)
		if err != nil {
			c.write(event{Error: err.Error()})
			time.Sleep(reopenEvery)
			continue
		}
		if err := c.issue(ctx, g); err != nil {
			return err
		}
		_ = g.Close() // it fails if the store is out of reach, and uniqueness must not mind
	}
	c.write(event{Closed: true})
	return nil
}

func (c *child) open(ctx context.Context, st store.Store) (generator, error) {
	if c.Control {
		return openNaive(ctx, st, c.spec)
	}
	return firn.Open(ctx, st, c.options())
}

func (c *child) write(e event) {
	e.At = time.Now()
	if err := c.out.Encode(e); err != nil {
		panic(err) // a node that cannot record must not issue
	}
}

// issue asks for an ID at the start of each tick, until ctx ends.
func (c *child) issue(ctx context.Context, g generator) error {
	var last firn.ID
	var looked, reserved time.Time
	for ; ctx.Err() == nil; time.Sleep(time.Until(time.Now().Truncate(tick).Add(tick))) {
		callCtx, cancel := context.WithTimeout(context.Background(), callTimeout)
		start := time.Now()
		id, err := g.Next(callCtx)
		e := event{Call: time.Since(start)}
		cancel()
		if err != nil {
			e.Failed, e.Error = true, err.Error()
		} else {
			parts, err := g.Layout().Decode(id)
			if err != nil || id <= last {
				return fmt.Errorf("ID %d came after %d (decoding it: %w)", id, last, err)
			}
			last, e.Slot = id, &slot{parts.Time.UnixMilli(), parts.Worker}
		}
		if now := time.Now(); now.Sub(looked) >= statusEvery {
			status := g.Status()
			looked, e.Losses = now, status.StoreLosses
			if end := now.Add(status.Reserved); status.Reserved > 0 && end.Sub(reserved) > statusEvery {
				reserved, e.Granted = end, true
			}
		}
		c.write(e)
	}
	return nil
}
