package main

import (
	"strconv"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/testenv/serveenv"
	"github.com/firn-id/firn/order"
)

func (r *run) commandVariety() {
	const many, lines = 5_000_000, 500_000
	command, url := serveenv.Binary(r), "file://"+r.TempDir()
	issue := func(name string, n int, args ...string) *contender {
		args = append([]string{command}, append(args, "--store", url)...)
		r.tool("", 1, "", args...).sample() // creates the namespace
		return &r.tool(name, n, "", append(args, "-n", strconv.Itoa(n))...).contender
	}
	inspect := func(name, path string, args ...string) *contender {
		return &r.tool(name, lines, path, append([]string{command, "inspect"}, args...)...).contender
	}
	spelled := func(format firn.Format) string {
		return r.sampleFile("", lines, false, func(dst []byte, i int) []byte { return format.Append(dst, firn.ID(sampleID(i))) })
	}
	decimals := spelled(firn.Decimal)
	inspects := []*contender{inspect("`firn inspect --json` of 500,000", decimals, "--json")}
	for _, format := range fixedFormats {
		inspects = append(inspects, inspect("With `--format "+format.String()+"`", spelled(format), "--json", "--format", format.String()))
	}
	const zone = "America/New_York"
	template, err := order.ParseTemplate(order.DefaultTemplate, zone)
	r.must(err)
	numbers := r.sampleFile("", lines, false, func(dst []byte, i int) []byte {
		number, err := template.Compose(firn.Parts{Time: time.UnixMilli(sampleStart + int64(i)*50), Worker: 7, Sequence: int64(i % 20)})
		r.must(err)
		return append(dst, number...)
	})
	r.compare("In the command", "CPU a value",
		[]*contender{issue("`firn next`, one ID", 1, "next"), issue("`firn order`, one number", 1, "order", "--namespace", "one")},
		[]*contender{
			issue("`firn next -n 5000000`", many, "next"),
			issue("`firn order -n 5000000`, with a zone", many, "order", "--template", wideTemplate, "--zone", zone),
		},
		append(inspects,
			inspect("With `--zone`", decimals, "--json", "--zone", zone),
			inspect("Without `--json`", decimals),
			inspect("Of order numbers, with a zone", numbers, "--json", "--template", order.DefaultTemplate, "--zone", zone)))
}
