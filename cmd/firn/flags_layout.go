package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firn-id/firn"
)

// allLayouts is the value of --layout that stands for every preset.
const allLayouts = "all"

// layoutFlags is --layout, --epoch and --tick.
type layoutFlags struct {
	flag  *pflag.Flag
	text  string
	epoch time.Time
	tick  time.Duration
}

// register adds the flags to cmd. Completion offers the presets, and any extra values.
func (f *layoutFlags) register(cmd *cobra.Command, extra ...string) {
	flags := cmd.Flags()
	flags.StringVar(&f.text, "layout", firn.Snowflake.Name(), "a preset, or fields such as "+firn.Snowflake.Spec())
	flags.Var(parsed(&f.epoch, "time", firn.ParseEpoch), "epoch", "the layout's start: a date (UTC), an RFC 3339 time or Unix milliseconds")
	flags.Var(parsed(&f.tick, "duration", parseTick), "tick", "the layout's unit of time, from 1ms to 1s")
	f.flag = flags.Lookup("layout")
	bindEnv(flags, "layout", "epoch", "tick")
	complete(cmd, "layout", append(presetNames(), extra...)...)
	complete(cmd, "epoch")
	complete(cmd, "tick", "1ms", "10ms", "1s")
}

// given reports whether the user set any of the flags.
func (f *layoutFlags) given() bool { return f.flag.Changed || f.altered() }

func (f *layoutFlags) altered() bool { return !f.epoch.IsZero() || f.tick != 0 }

// layout returns the chosen layout, or a usage error.
func (f *layoutFlags) layout() (firn.Layout, error) {
	layout, err := firn.ParseLayout(f.text, f.epoch, f.tick)
	if err != nil && f.flag.Changed {
		return layout, usageErrorf("%s: %w", origin(f.flag), err)
	}
	if err != nil {
		return layout, usageError{err}
	}
	return layout, nil
}

// layouts is layout for a command that also takes "all".
func (f *layoutFlags) layouts() ([]firn.Layout, error) {
	if !strings.EqualFold(f.text, allLayouts) {
		layout, err := f.layout()
		return []firn.Layout{layout}, err
	}
	if f.altered() {
		return nil, usageErrorf("an epoch or a tick needs one layout, not %q", allLayouts)
	}
	return firn.Presets(), nil
}

func parseTick(text string) (time.Duration, error) {
	tick, err := time.ParseDuration(text)
	if err != nil || tick == 0 {
		return 0, errors.New("use a duration from 1ms to 1s, with its unit")
	}
	_, err = firn.Snowflake.With(time.Time{}, tick)
	return tick, err
}

func presetNames() []string {
	var names []string
	for _, layout := range firn.Presets() {
		names = append(names, layout.Name())
	}
	return names
}
