package order_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/order"
	"github.com/firn-id/firn/store/memory"
)

func Example() {
	ctx := context.Background()
	st := memory.New() // in production, a store that all processes share
	gen, err := order.Open(ctx, st, order.Options{
		Template: "{time:yyyyMMddHHmmss}{worker:2}{sequence:4}{tag.source:2}",
		Zone:     "Asia/Shanghai",
	})
	if err != nil {
		log.Fatal(err)
	}
	web, err := gen.WithTags(firn.Values{"source": 1})
	if err != nil {
		log.Fatal(err)
	}
	number, err := web.Next(ctx)
	fmt.Println(len(number), "digits, ending in", number[20:], errors.Join(err, gen.Close()))
	// Output: 22 digits, ending in 01 <nil>
}

func ExampleTemplate_Parse() {
	template, err := order.ParseTemplate(order.DefaultTemplate, "Europe/Warsaw")
	if err != nil {
		log.Fatal(err)
	}
	parts, err := template.Parse(" n202508010030000700421 ")
	fmt.Println(parts.Time.Format(time.RFC3339), parts.Worker, parts.Sequence, err)

	_, err = template.Parse("N202508010030000700241")
	fmt.Println(errors.Is(err, order.ErrMistyped))
	// Output:
	// 2025-08-01T00:30:00+02:00 7 42 <nil>
	// true
}
