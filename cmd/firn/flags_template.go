package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/order"
)

// defaultTemplateName is the value of --template that stands for the default one.
const defaultTemplateName = "default"

// templateFlags is --template and --zone.
type templateFlags struct {
	text, zone *pflag.Flag
}

// register adds the flags to cmd. It shares a --zone that cmd already has.
func (f *templateFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("template", "", "the `text` of order numbers; the default one is "+order.DefaultTemplate)
	bindEnv(flags, "template")
	complete(cmd, "template")
	if flags.Lookup("zone") == nil {
		addZoneFlag(cmd, new(*time.Location))
	}
	f.text, f.zone = flags.Lookup("template"), flags.Lookup("zone")
}

// given reports whether the user set --template. An empty one is the default.
func (f *templateFlags) given() bool { return f.text.Changed }

// template returns the chosen template, or a usage error.
func (f *templateFlags) template() (*order.Template, error) {
	zone := f.zone.Value.String()
	if _, err := order.ParseTemplate(order.DefaultTemplate, zone); err != nil {
		return nil, usageErrorf("%s: %w", origin(f.zone), err)
	}
	text := f.text.Value.String()
	if text == defaultTemplateName {
		text = order.DefaultTemplate
	}
	template, err := order.ParseTemplate(text, zone)
	if err != nil {
		return nil, usageErrorf("%s: %w", origin(f.text), err)
	}
	return template, nil
}

// orderOptions returns a node's options as those of one that writes with template.
func orderOptions(node firn.Options, template *order.Template) order.Options {
	return order.Options{
		Template: template.String(), Zone: template.Zone().String(),

		Namespace: node.Namespace, Set: node.Set, Tags: node.Tags, Worker: node.Worker,
		ExcludeWorkers: node.ExcludeWorkers, Horizon: node.Horizon, MaxSkew: node.MaxSkew, Overlap: node.Overlap,
		MaxLanes: node.MaxLanes, Borrow: node.Borrow, OnClockBack: node.OnClockBack, Wait: node.Wait,
		Name: node.Name, Logger: node.Logger, Clock: node.Clock,
	}
}
