package main

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"os"
	"slices"
)

// The chart has no background, so each colour has to show on white and on near black.
const (
	inkColour  = "#727b86"
	firnColour = "#2f7de1"
	peerColour = "#8f98a3"
)

// A bar is one contender in the chart.
type bar struct {
	label, paint string
	ns           float64
}

func firnBar(label string, c *contender) bar { return bar{label, `fill="` + firnColour + `"`, c.ns} }

func peerBar(c *contender) bar { return bar{c.name, `fill="` + peerColour + `"`, c.ns} }

func limitBar(label string, c *contender) bar {
	return bar{label, `fill="none" stroke="` + inkColour + `" stroke-dasharray="4 3"`, c.ns}
}

// drawChart writes IDs a second as bars from zero, the fastest first.
func (r *run) drawChart(bars []bar) {
	const width, left, longest, top, pitch, thickness, gap = 680, 180, 390, 56, 28, 18, 8
	const title = "IDs a second, on one goroutine"
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(a.ns, b.ns) })
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="system-ui, sans-serif" font-size="14" fill="%[3]s">
<title>%[4]s</title>
<text x="%[5]d" y="20" font-size="16" font-weight="600">%[4]s</text>
<text x="%[5]d" y="40" font-size="13">%[6]s</text>
`, width, top+pitch*len(bars), inkColour, title, gap, html.EscapeString(processor()+". The limit is one clock read and one atomic add."))
	for i, b := range bars {
		y, length := top+pitch*i, max(1, longest*bars[0].ns/b.ns)
		baseline := y + thickness - 4
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-gap, baseline, html.EscapeString(b.label))
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.1f" height="%d" %s/>`, left, y, length, thickness, b.paint)
		fmt.Fprintf(&svg, `<text x="%.1f" y="%d">%s</text>`+"\n", left+length+gap, baseline, amount(1e9/b.ns))
	}
	svg.WriteString("</svg>\n")
	r.must(os.WriteFile(r.chart, svg.Bytes(), 0o644)) //nolint:gosec // it is for publishing
}
