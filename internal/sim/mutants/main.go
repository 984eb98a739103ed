// Command mutants shows that the simulator can fail. It breaks each safety rule
// of the engine in turn, in a build overlay that leaves the source alone, and
// requires the seeded runs or a scenario to notice. Run it from the module's root:
//
//	go run ./internal/sim/mutants
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

func main() {
	seeds := flag.String("seeds", "4000", "how many seeds to try on each mutant")
	flag.Parse()
	survivors := 0
	for _, m := range mutants {
		caught, err := m.try(*seeds)
		if err != nil {
			fmt.Fprintf(os.Stderr, "mutants: %s: %v\n", m.name, err)
			os.Exit(2)
		}
		if caught == "" {
			caught = "SURVIVED"
			survivors++
		}
		fmt.Printf("%-46s %s\n", m.name, caught)
	}
	fmt.Printf("%d of %d caught\n", len(mutants)-survivors, len(mutants))
	if survivors > 0 {
		os.Exit(1)
	}
}

// A mutant replaces one piece of a file under internal/engine.
type mutant struct{ name, file, old, new string }

// apply returns the path and the mutated text of the file, under the module at root.
func (m mutant) apply(root string) (path, text string, err error) {
	if path, err = filepath.Abs(filepath.Join(root, "internal", "engine", m.file)); err != nil {
		return "", "", err
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	if n := strings.Count(string(source), m.old); n != 1 {
		return "", "", fmt.Errorf("%s has %q %d times, not once", m.file, m.old, n)
	}
	return path, strings.Replace(string(source), m.old, m.new, 1), nil
}

var (
	failedTest = regexp.MustCompile(`(?m)^--- FAIL: (Test\w+)`)
	failedSeed = regexp.MustCompile(`seed (\d+) \(P\d\) at \S+ (\S+):`)
)

// try returns what caught the mutant, or nothing.
func (m mutant) try(seeds string) (string, error) {
	path, text, err := m.apply(".")
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "firn-mutant")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a leftover is harmless
	mutated, overlay := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	config, err := json.Marshal(map[string]map[string]string{"Replace": {path: mutated}})
	if err = errors.Join(err, os.WriteFile(mutated, []byte(text), 0o600), os.WriteFile(overlay, config, 0o600)); err != nil {
		return "", err
	}

	out, err := exec.Command("go", "test", "-vet=off", "-timeout=3m", "-overlay="+overlay, "./internal/sim", "-seeds="+seeds).CombinedOutput()
	var caught, scenarios []string
	if seed := failedSeed.FindSubmatch(out); seed != nil {
		caught = append(caught, fmt.Sprintf("seed %s (%s)", seed[1], seed[2]))
	}
	for _, test := range failedTest.FindAllSubmatch(out, -1) {
		if name := string(test[1]); name != "TestSeeds" {
			scenarios = append(scenarios, name)
		}
	}
	if len(scenarios) > 0 {
		caught = append(caught, fmt.Sprintf("scenarios: %d, first %s", len(scenarios), scenarios[0]))
	}
	if err != nil && len(caught) == 0 {
		return "", fmt.Errorf("no check failed, but the run did: %w\n%s", err, out)
	}
	return strings.Join(caught, "; "), nil
}
