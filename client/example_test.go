package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/client"
)

// With `firn serve --store local` running, this prints an ID and the last of a thousand.
func ExampleDial() {
	ctx := context.Background()
	c, err := client.Dial(ctx, []string{"127.0.0.1:7480"}, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	id, err := c.Next(ctx)
	if err != nil {
		log.Fatal(err)
	}
	ids := make([]firn.ID, 1000)
	if err := c.Fill(ctx, ids); err != nil {
		log.Fatal(err)
	}
	fmt.Println(id, ids[999])
	_ = c.Close()
}
