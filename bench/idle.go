package main

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store"
)

// counted is a store that counts its calls, and the bytes that they carry.
type counted struct {
	store.Store
	reads, swaps, bytes atomic.Int64
}

func (c *counted) Read(ctx context.Context, namespace string, keys ...string) (store.Table, error) {
	table, err := c.Store.Read(ctx, namespace, keys...)
	c.reads.Add(1)
	size := len(table.Header)
	for key, value := range table.Entries {
		size += len(key) + len(value)
	}
	c.bytes.Add(int64(size))
	return table, err
}

func (c *counted) Swap(ctx context.Context, namespace string, s store.Swap) (bool, store.Status, error) {
	c.swaps.Add(1)
	size := len(s.Header) + len(s.NewHeader)
	for _, change := range s.Entries {
		size += len(change.Key) + len(change.Old) + len(change.New)
	}
	c.bytes.Add(int64(size))
	return c.Store.Swap(ctx, namespace, s)
}

// over returns the calls and the bytes of the next span of time.
func (c *counted) over(span time.Duration) (reads, swaps, bytes int64) {
	reads, swaps, bytes = c.reads.Load(), c.swaps.Load(), c.bytes.Load()
	time.Sleep(span)
	return c.reads.Load() - reads, c.swaps.Load() - swaps, c.bytes.Load() - bytes
}

// idle reports what a generator on the file store does when nobody calls it.
func (r *run) idle() {
	const span, renewalsASecond = 5 * time.Second, 3
	st := &counted{Store: r.fileStore()}
	open(r, firn.Open, store.Store(st), firn.Options{})
	cpu := r.cpuTime(os.Getpid())
	reads, swaps, _ := st.over(span)
	cpu = r.cpuTime(os.Getpid()) - cpu
	most := int64(span.Seconds())*renewalsASecond + 1
	r.report("An idle generator, for 5 s", fmt.Sprintf("%d reads, %d writes, %s of CPU", reads, swaps, nanos(float64(cpu))),
		"only its renewals", reads <= most && swaps <= most)
}
