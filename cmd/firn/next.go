package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store"
)

type nextCommand struct {
	std    *streams
	node   nodeFlags
	layout layoutFlags
	format firn.Format
	count  int64
}

func newNextCommand(std *streams) *cobra.Command {
	c := &nextCommand{std: std}
	cmd := &cobra.Command{
		Use:   "next",
		Short: "Print new IDs",
		Long: `Print new IDs, one a line, in increasing order.

IDs are unique among all that come from one store and namespace. The default
store, "local", is a folder under $XDG_STATE_HOME and covers one machine.`,
		Example: `  firn next
  firn next -n 5 --format base62
  firn next --namespace tweets --layout twitter --set datacenter=3`,
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return asUsage(c.run(cmd.Context())) },
	}
	cmd.Flags().SortFlags = false
	addCountFlag(cmd, &c.count)
	addFormatFlag(cmd, &c.format)
	c.layout.register(cmd)
	c.node.register(cmd, firn.DefaultNamespace)
	cmd.Flags().Var(parsed(&c.node.opts.After, "ID", firn.Parse), "after", "refuse to start unless every new ID is above this decimal one")
	c.node.bind(cmd, "after")
	return cmd
}

func (c *nextCommand) run(ctx context.Context) error {
	layout, err := c.layout.layout()
	if err != nil {
		return err
	}
	return c.node.withStore(ctx, c.std, func(st store.Store, opts firn.Options) error {
		opts.Layout = layout
		gen, err := firn.Open(ctx, st, opts)
		if err != nil {
			return err
		}
		return emit(ctx, c.std, gen, c.count, c.format.Append)
	})
}
