package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/engine"
	"github.com/firn-id/firn/internal/quote"
	"github.com/firn-id/firn/store"
)

// defaultWait is longer than a new namespace keeps its workers closed.
const defaultWait = 3 * time.Minute

// nodeFlags is the flags that set up a generator, whichever way it writes its IDs.
type nodeFlags struct {
	storeFlags
	opts  firn.Options
	flags *pflag.FlagSet
}

// registerSettings adds the store's flags and the namespace's settings.
func (f *nodeFlags) registerSettings(cmd *cobra.Command, namespace string) {
	f.storeFlags.register(cmd, namespace)
	f.flags = cmd.Flags()
	f.flags.StringVar(&f.opts.ExcludeWorkers, "exclude-workers", "", "a `list` of workers that no node claims, such as 0-15,32")
	f.flags.Var(parsed(&f.opts.Horizon, "duration", parsePositive), "horizon",
		fmt.Sprintf("how far ahead a worker is reserved (default %gs; %v on a file store)", engine.DefaultHorizon.Seconds(), engine.LocalHorizon))
	f.flags.Var(parsed(&f.opts.MaxSkew, "duration", parseDuration), "max-skew",
		fmt.Sprintf("how far a clock may be from the store's (default %v; 0s on a file store)", engine.DefaultMaxSkew))
	f.flags.Var(parsed(&f.opts.Overlap, "duration", parseDuration), "overlap", "how long a deposed primary may accept writes (default: the store's figure)")
	f.bind(cmd, "exclude-workers", "horizon", "max-skew", "overlap")
}

// register adds those, and the flags that concern this node alone.
func (f *nodeFlags) register(cmd *cobra.Command, namespace string) {
	f.registerSettings(cmd, namespace)
	// Not nil, so that a missing tag is refused before the store is touched.
	f.opts.Set, f.opts.Tags = firn.Values{}, firn.Values{}
	f.flags.Var(valuesFlag(f.opts.Set), "set", "the value of a fixed field, such as datacenter=3")
	f.flags.Var(valuesFlag(f.opts.Tags), "tag", "the value of a tag, such as business=4")
	f.flags.StringVar(&f.opts.Worker, "worker", "", "claim only this worker, or from this `range`, such as 0-15")
	f.flags.IntVar(&f.opts.MaxLanes, "max-lanes", engine.DefaultMaxLanes, "the most workers to use at once under load")
	f.flags.Var(parsed(&f.opts.Borrow, "duration", parseDuration), "borrow", "let timestamps run this far ahead, rather than wait for the next tick")
	f.flags.StringVar((*string)(&f.opts.OnClockBack), "on-clock-back", string(firn.ClockBackContinue), "the `action` after the clock steps back: continue or fail")
	f.opts.Wait = defaultWait
	f.flags.Var(parsed(&f.opts.Wait, "duration", parsePositive), "wait", fmt.Sprintf("how long to wait for a first worker (default %gm)", defaultWait.Minutes()))
	f.bind(cmd, "set", "tag", "worker", "max-lanes", "borrow", "wait")
	bindEnv(f.flags, "on-clock-back")
	complete(cmd, "on-clock-back", string(firn.ClockBackContinue), string(firn.ClockBackFail))
}

// bind gives flags their variables, and keeps completion from offering file names.
func (f *nodeFlags) bind(cmd *cobra.Command, names ...string) {
	bindEnv(f.flags, names...)
	for _, name := range names {
		complete(cmd, name)
	}
}

// withStore calls use with the open store and the options for it.
func (f *nodeFlags) withStore(ctx context.Context, std *streams, use func(store.Store, firn.Options) error) error {
	st, err := f.open(ctx, std)
	if err != nil {
		return err
	}
	defer st.Close() //nolint:errcheck // every write that counts was acknowledged
	opts, err := f.options(std, st)
	if err != nil {
		return err
	}
	return use(st, opts)
}

// options returns the library's options, less the layout. There a zero stands
// for the default, which is not what a user who types one means.
func (f *nodeFlags) options(std *streams, st store.Store) (firn.Options, error) {
	opts := f.opts
	opts.Namespace, opts.Logger = f.namespace, std.logger()
	switch {
	case f.namespace == "":
		return opts, usageError{store.CheckNamespace(f.namespace)}
	case f.flags.Changed("max-lanes") && opts.MaxLanes == 0:
		return opts, usageErrorf("%s is 0: use 1 for no extra lanes", origin(f.flags.Lookup("max-lanes")))
	case f.flags.Changed("max-skew") && opts.MaxSkew == 0 && !st.Info().Local:
		return opts, usageErrorf("%s is 0, which no two hosts can keep to: use a figure above the round trip to the store", origin(f.flags.Lookup("max-skew")))
	case f.flags.Changed("overlap") && opts.Overlap == 0:
		opts.Overlap = time.Millisecond
	}
	return opts, nil
}

// asUsage marks the library's refusals of options as wrong usage.
func asUsage(err error) error {
	if errors.Is(err, firn.ErrWrongFields) {
		return usageErrorf("%w (fixed fields take --set NAME=VALUE, and tags --tag NAME=VALUE)", err)
	}
	for _, kind := range []error{firn.ErrInvalidOptions, firn.ErrInvalidLayout, firn.ErrOutOfRange} {
		if errors.Is(err, kind) {
			return usageError{err}
		}
	}
	return err
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil {
		return 0, errors.New("use a duration with its unit, such as 500ms or 2s")
	}
	return d, nil
}

func parsePositive(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("use a duration above zero, with its unit, such as 30s")
	}
	return d, nil
}

// valuesFlag collects NAME=VALUE pairs, given one a flag or with commas between.
// pflag's own would let a second value for a name replace the first unnoticed.
type valuesFlag firn.Values

func (valuesFlag) Type() string   { return "NAME=VALUE" }
func (valuesFlag) String() string { return "" }

func (v valuesFlag) Set(text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		name, digits, _ := strings.Cut(pair, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		value, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 64)
		if err != nil || name == "" {
			return fmt.Errorf("%s is not a name, = and a whole number", quote.Short(pair))
		}
		if before, given := v[name]; given && before != value {
			return fmt.Errorf("%s has two values: give one", quote.Short(name))
		}
		v[name] = value
	}
	return nil
}
