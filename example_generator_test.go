package firn_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store/file"
	"github.com/firn-id/firn/store/memory"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "ids") // a real program keeps one folder for good
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // an example's leftovers

	st, err := file.Open(dir)
	if err != nil {
		log.Panic(err)
	}
	gen, err := firn.Open(ctx, st, firn.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer gen.Close() //nolint:errcheck // the workers free by themselves too

	id, err := gen.Next(ctx)
	if err != nil {
		log.Panic(err)
	}
	batch := make([]firn.ID, 1000)
	if err := gen.Fill(ctx, batch); err != nil {
		log.Panic(err)
	}
	fmt.Println(id < batch[0], batch[0] < batch[999])
	// Output: true true
}

func ExampleGenerator_WithTags() {
	ctx := context.Background()
	epoch := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	layout, err := firn.ParseLayout("time:41,tag.business:3,worker:5,datacenter:2,sequence:12", epoch, 0)
	if err != nil {
		log.Panic(err)
	}
	gen, err := firn.Open(ctx, memory.New(), firn.Options{Layout: layout, Set: firn.Values{"datacenter": 3}})
	if err != nil {
		log.Panic(err)
	}
	defer gen.Close() //nolint:errcheck // the workers free by themselves too

	payments, err := gen.WithTags(firn.Values{"business": 4})
	if err != nil {
		log.Panic(err)
	}
	id, err := payments.Next(ctx)
	if err != nil {
		log.Panic(err)
	}
	parts, _ := layout.Decode(id)
	fmt.Println(parts.Fields)
	// Output: map[business:4 datacenter:3]
}
