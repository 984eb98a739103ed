// Command bench measures firn beside its peers, and prints each ratio with its
// target. The contenders of a suite take turns, and each figure is a median.
//
//	go run -C bench . [-rounds N] [SUITE...]
//
// It exits with 1 if a check of the IDs fails. A missed target is only reported.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// A suite measures its contenders with [run.race], and reports on them.
type suite func(*run)

var suites = map[string]suite{
	"library": librarySuite,
	"text":    textSuite,
	"command": commandSuite,
}

func main() {
	rounds := flag.Int("rounds", 5, "how many turns each contender takes")
	flag.Parse()
	known := slices.Sorted(maps.Keys(suites))
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"library", "text", "command"}
	}
	for _, name := range names {
		if suites[name] == nil || *rounds < 1 {
			fmt.Fprintf(os.Stderr, "usage: bench [-rounds N] [%s]...\n", strings.Join(known, "|"))
			os.Exit(2)
		}
	}
	fmt.Printf("%s %s/%s, %d cores, medians of %d rounds\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds)

	// Suites run as tests do, so that they can start servers with the tests'
	// helpers, and have them stopped whatever happens.
	var tests []testing.InternalTest
	for _, name := range names {
		tests = append(tests, testing.InternalTest{Name: name, F: func(t *testing.T) {
			r := &run{T: t, rounds: *rounds}
			suites[name](r)
			r.print(name)
		}})
	}
	testing.Main(func(string, string) (bool, error) { return true, nil }, tests, nil, nil)
}
