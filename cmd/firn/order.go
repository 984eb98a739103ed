package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/order"
	"github.com/firn-id/firn/store"
)

type orderCommand struct {
	std      *streams
	node     nodeFlags
	template templateFlags
	after    string
	count    int64
}

func newOrderCommand(std *streams) *cobra.Command {
	c := &orderCommand{std: std}
	cmd := &cobra.Command{
		Use:   "order",
		Short: "Print new order numbers",
		Long: `Print new order numbers, one a line. They are unique among all that come from
one store and namespace, whose template and zone never change.

A template is literal text and these fields:

  {time:yyyyMMddHHmmss}  also with yy, or with SSS for milliseconds
  {worker:2}             the worker, in so many digits
  {sequence:4}           counts within a worker's second or millisecond
  {tag.NAME:2}           given with --tag NAME=VALUE
  {NAME:2}               a fixed field, given with --set NAME=VALUE
  {check}                a check digit, which catches typing mistakes`,
		Example: `  firn order
  firn order -n 3 --namespace shop --zone Asia/Shanghai --tag source=01 \
    --template '{time:yyyyMMddHHmmss}{worker:2}{sequence:4}{tag.source:2}'`,
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return asUsage(c.run(cmd.Context())) },
	}
	cmd.Flags().SortFlags = false
	addCountFlag(cmd, &c.count)
	c.template.register(cmd)
	c.node.register(cmd, order.DefaultNamespace)
	cmd.Flags().StringVar(&c.after, "after", "", "refuse to start unless every new number shows a later time than this `number`")
	c.node.bind(cmd, "after")
	return cmd
}

func (c *orderCommand) run(ctx context.Context) error {
	template, err := c.template.template()
	if err != nil {
		return err
	}
	return c.node.withStore(ctx, c.std, func(st store.Store, node firn.Options) error {
		opts := orderOptions(node, template)
		opts.After = c.after
		gen, err := order.Open(ctx, st, opts)
		if err != nil {
			return err
		}
		return emit(ctx, c.std, gen, c.count, func(dst []byte, number string) []byte { return append(dst, number...) })
	})
}
