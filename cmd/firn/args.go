package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firn-id/firn/internal/quote"
)

// takes requires exactly the named arguments.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == len(names):
			return nil
		case len(names) == 0 && strings.Contains(args[0], "://"): // it may hold a password
			return fmt.Errorf("%s takes only flags: put --store before a store's URL", cmd.Name())
		case len(names) == 0:
			return fmt.Errorf("%s takes only flags, and %s is not one", cmd.Name(), quote.Short(args[0]))
		case len(args) < len(names):
			return fmt.Errorf("missing %s: write %s", strings.Join(names[len(args):], " and "), strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		return fmt.Errorf("%s takes only %s, and was given %d arguments: put quotes around one that has spaces", cmd.Name(), strings.Join(names, " and "), len(args))
	}
}
