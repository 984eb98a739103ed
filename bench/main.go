// Command bench measures firn beside its peers, and prints Markdown tables of
// each ratio with its target. The contenders of a suite take turns, and each
// figure is a median. It needs Linux.
//
//	go run -C bench . [-rounds N] [-chart FILE.svg] [SUITE...]
//
// It exits with 1 if a check of the IDs fails. A missed target is only reported.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"
)

// A suite measures its contenders with [run.race], and reports on them.
type suite struct {
	name, about string
	measure     func(*run)
	onRequest   bool // too long to run by default
}

var suites = []suite{
	{name: "library", about: "Next and Fill, against other generators", measure: librarySuite},
	{name: "text", about: "writing and parsing each format", measure: textSuite},
	{name: "order", about: "order numbers", measure: orderSuite},
	{name: "command", about: "firn next", measure: commandSuite},
	{name: "tools", about: "firn audit and firn inspect", measure: toolsSuite},
	{name: "http", about: "the server over HTTP", measure: httpSuite},
	{name: "resp", about: "the server over the Redis protocol", measure: respSuite},
	{name: "grpc", about: "the server over gRPC", measure: grpcSuite},
	{name: "client", about: "the Go client, against Redis's INCR", measure: clientSuite},
	{name: "stores", about: "start-up, speed and load on each store", measure: storesSuite},
	{name: "variety", about: "each feature, against the plain case", measure: varietySuite},
	{name: "tools-scale", about: "the tools at ten times the size", measure: toolsScaleSuite, onRequest: true},
	{name: "soak", about: "a server's memory under long, mixed load", measure: soakSuite, onRequest: true},
}

// settings are the flags.
type settings struct {
	rounds     int
	turn, soak time.Duration
	chart      string
}

func main() {
	serveIfPeer()
	var set settings
	flag.IntVar(&set.rounds, "rounds", 5, "how many turns each contender takes")
	flag.DurationVar(&set.turn, "turn", 500*time.Millisecond, "how long a turn is timed; text and variety take less")
	flag.DurationVar(&set.soak, "soak", 10*time.Minute, "how long the soak suite runs")
	flag.StringVar(&set.chart, "chart", "", "draw the library suite's results in this SVG `file`")
	flag.Usage = usage
	flag.Parse()
	chosen, err := choose(flag.Args(), set)
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	fmt.Printf("%s, %s/%s, %s. Medians of %d rounds.\n", processor(), runtime.GOOS, runtime.GOARCH, runtime.Version(), set.rounds)

	// Suites run as tests do, so that they can start servers with the tests'
	// helpers, and have them stopped whatever happens.
	var tests []testing.InternalTest
	for _, s := range chosen {
		tests = append(tests, testing.InternalTest{Name: s.name, F: func(t *testing.T) {
			r, start := &run{T: t, settings: set}, time.Now()
			s.measure(r)
			r.print(s)
			fmt.Fprintf(os.Stderr, "\n%s took %v\n", s.name, time.Since(start).Round(time.Second))
		}})
	}
	testing.Main(func(string, string) (bool, error) { return true, nil }, tests, nil, nil)
}

func usage() {
	fmt.Fprint(os.Stderr, "usage: bench [FLAG...] [SUITE...]\n\nSuites; those with * run only when named:\n")
	for _, s := range suites {
		if s.onRequest {
			s.name += "*"
		}
		fmt.Fprintf(os.Stderr, "  %-14s%s\n", s.name, s.about)
	}
	fmt.Fprint(os.Stderr, "\nFlags:\n")
	flag.PrintDefaults()
}

// choose returns the suites with those names, or the default ones.
func choose(names []string, set settings) (chosen []suite, err error) {
	if set.rounds < 1 || set.turn <= 0 || set.soak <= 0 {
		return nil, errors.New("-rounds, -turn and -soak must be positive")
	}
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return s.onRequest }), nil
	}
	for _, name := range names {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no suite is named %q: -h lists them, and flags go first", name)
		}
		chosen = append(chosen, suites[i])
	}
	if set.chart != "" && !slices.Contains(names, "library") {
		return nil, errors.New("-chart draws the library suite: name that too")
	}
	return chosen, nil
}
