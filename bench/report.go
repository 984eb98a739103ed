package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// A table is its header, and then its rows.
type table struct{ rows [][]string }

// row adds to the suite's table with that header, which it starts if need be.
func (r *run) row(header []string, cells ...string) {
	i := slices.IndexFunc(r.tables, func(t *table) bool { return slices.Equal(t.rows[0], header) })
	if i < 0 {
		i, r.tables = len(r.tables), append(r.tables, &table{[][]string{header, slices.Repeat([]string{"---"}, len(header))}})
	}
	r.tables[i].rows = append(r.tables[i].rows, cells)
}

var targetHeader = []string{"Work", "Result", "Target", "Verdict"}

// report adds a row that has a target.
func (r *run) report(work, result, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "**missed**"
	}
	r.row(targetHeader, work, result, target, verdict)
}

// note adds a row that has none.
func (r *run) note(work, result string) { r.row(targetHeader, work, result, "", "") }

// faster reports ours against a target of being so many times as fast as theirs.
func (r *run) faster(work string, ours, theirs *contender, times float64) {
	r.report(work, versus(ours, theirs), fmt.Sprintf("%gx", times), theirs.ns/ours.ns >= times)
}

func versus(ours, theirs *contender) string {
	return fmt.Sprintf("%sx as fast as %s (%s against %s)", figure(theirs.ns/ours.ns), theirs.name, nanos(ours.ns), nanos(theirs.ns))
}

func (r *run) print(s suite) {
	fmt.Printf("\n### `%s`: %s\n", s.name, s.about)
	for _, t := range r.tables {
		fmt.Println()
		w := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
		for _, row := range t.rows {
			fmt.Fprintf(w, "| %s\t|\n", strings.Join(row, "\t| "))
		}
		r.must(w.Flush())
	}
}

// figure writes three significant digits, or a whole number that has more.
func figure(x float64) string {
	decimals := 0
	for limit := 99.95; x < limit && decimals < 2; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// scaled writes x in the first unit, of a series in thousands, that keeps it short.
func scaled(x float64, units ...string) string {
	for ; x >= 999.5 && len(units) > 1; units = units[1:] {
		x /= 1000
	}
	return figure(x) + units[0]
}

func nanos(ns float64) string { return scaled(ns, " ns", " µs", " ms", " s") }

func amount(n float64) string { return scaled(n, "", " thousand", " million", " billion") }
