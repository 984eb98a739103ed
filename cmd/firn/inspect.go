package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/inspect"
)

type inspectCommand struct {
	std    *streams
	layout layoutFlags
	format firn.Format
	zone   *time.Location
	json   bool

	renderers []*inspect.Renderer
	buf       []byte
	failed    bool
}

func newInspectCommand(std *streams) *cobra.Command {
	c := &inspectCommand{std: std}
	cmd := &cobra.Command{
		Use:   "inspect [ID...]",
		Short: "Decode IDs into their time and fields",
		Long: `Decode IDs, given as arguments or as lines of standard input.

An ID does not record its layout, so each answer names the one that was used.
"--layout all" shows the reading of every preset that can hold the ID.
A bad ID is reported, the rest go on, and the exit status is 1.`,
		Example: `  firn inspect 1757736463432491008
  firn inspect --layout discord --zone Asia/Tokyo 175928847299117063
  firn inspect --layout all 175928847299117063
  firn inspect --json < ids.txt`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	c.layout.register(cmd, allLayouts)
	addFormatFlag(cmd, &c.format)
	addZoneFlag(cmd, &c.zone)
	cmd.Flags().BoolVar(&c.json, "json", false, "print one JSON object a line")
	return cmd
}

func (c *inspectCommand) run(ctx context.Context, args []string) error {
	layouts, err := c.layout.layouts()
	if err != nil {
		return err
	}
	for _, layout := range layouts {
		c.renderers = append(c.renderers, inspect.New(layout, c.zone))
	}
	if len(args) == 0 {
		err = c.std.eachLine(ctx, c.answer, c.reject)
	}
	for _, arg := range args {
		if err = c.answer(0, trimValue(arg)); err != nil {
			break
		}
	}
	if err == nil && c.failed {
		return cmp.Or(c.std.out.Flush(), errReported)
	}
	return err
}

// answer prints the readings of the ID on a line, which is 0 for an argument.
func (c *inspectCommand) answer(line int, text string) error {
	id, err := c.format.Parse(text)
	if err != nil {
		return c.reject(line, err)
	}
	c.buf = c.buf[:0]
	for _, renderer := range c.renderers {
		if c.json {
			c.buf, err = renderer.AppendJSON(c.buf, id)
		} else {
			c.buf, err = renderer.AppendText(c.buf, id)
		}
		if err == nil {
			c.buf = append(c.buf, '\n')
		}
	}
	if len(c.buf) == 0 {
		return c.reject(line, err)
	}
	_, err = c.std.out.Write(c.buf)
	return err
}

// reject reports a bad ID. It flushes first, to keep the two streams in order.
func (c *inspectCommand) reject(line int, cause error) error {
	c.failed = true
	if line > 0 {
		cause = fmt.Errorf("line %d: %w", line, cause)
	}
	if err := c.std.out.Flush(); err != nil {
		return err
	}
	return report(c.std.err, cause)
}
