package sim

import (
	"context"
	"strconv"
	"time"

	"github.com/firn-id/firn/internal/engine"
	"github.com/firn-id/firn/internal/table"
	"github.com/firn-id/firn/store"
)

// cluster is the store: a primary, and deposed ones that still take writes.
type cluster struct {
	w        *world
	primary  *server
	deposed  []*server
	servers  int
	overlap  time.Duration
	hasClock bool
	down     bool
}

type server struct {
	table       table.Table
	incarnation string
	stops       time.Duration // when a deposed primary stops answering
}

func newCluster(w *world) *cluster {
	c := &cluster{w: w}
	c.restart(table.Table{})
	return c
}

func (c *cluster) snapshot() table.Table { return c.primary.table.Clone() }

// wipe empties the primary, which stays the same incarnation.
func (c *cluster) wipe() {
	c.w.tracef("store: wiped")
	c.primary.table = table.Table{}
}

// restart replaces the primary with a new incarnation that holds t.
func (c *cluster) restart(t table.Table) {
	c.servers++
	c.primary = &server{table: t.Clone(), incarnation: strconv.Itoa(c.servers)}
	c.w.tracef("store: incarnation %d starts with %v", c.servers, t)
}

// failOver is restart, with the old primary going on for a while.
func (c *cluster) failOver(t table.Table, lasts time.Duration) *server {
	old := c.primary
	old.stops = c.w.now + lasts
	c.deposed = append(c.deposed, old)
	c.restart(t)
	return old
}

// route returns the server that a request reaches now, or nil.
func (c *cluster) route(misled bool) *server {
	if c.down {
		return nil
	}
	if misled && len(c.deposed) > 0 {
		if s := pick(c.w, c.deposed...); c.w.now < s.stops {
			return s
		}
	}
	return c.primary
}

func (c *cluster) serve(s *server, r engine.Request) engine.Reply {
	var reply engine.Reply
	if r.Swap != nil {
		reply.Matched = s.table.Swap(*r.Swap)
		if c.w.trace != nil {
			c.w.tracef("store %s: matched=%v %s %v", s.incarnation, reply.Matched, r.Swap.NewHeader, r.Swap.Entries)
		}
	} else {
		reply.Table = s.table.Read(r.Keys...)
	}
	reply.Table.Status = store.Status{Incarnation: s.incarnation, Overlap: c.overlap}
	if c.hasClock {
		reply.Table.Status.Clock = origin.Add(c.w.now)
	}
	return reply
}

// direct is the primary as a [store.Store], with no network in between.
type direct struct {
	*cluster
	info store.Info
}

func (d direct) Info() store.Info { return d.info }
func (d direct) Close() error     { return nil }

func (d direct) Read(_ context.Context, _ string, keys ...string) (store.Table, error) {
	return d.serve(d.primary, engine.Request{Keys: keys}).Table, nil
}

func (d direct) Swap(_ context.Context, _ string, s store.Swap) (bool, store.Status, error) {
	reply := d.serve(d.primary, engine.Request{Swap: &s})
	return reply.Matched, reply.Table.Status, nil
}
