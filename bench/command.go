package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"time"
)

func commandSuite(r *run) {
	const many, starts = 100_000_000, 21
	firn, url := r.buildCommand(), "file://"+r.TempDir()
	next := func(args ...string) (time.Duration, float64) {
		return r.execute(exec.Command(firn, append([]string{"next", "--store", url}, args...)...))
	}
	next() // creates the store

	var peak float64
	streaming := func(n int, format string) *contender {
		return &contender{name: format, sample: func() float64 {
			took, mib := next("-n", strconv.Itoa(n), "--format", format)
			peak = max(peak, mib)
			return float64(took) / float64(n)
		}}
	}
	bulk, peer := streaming(many, "decimal"), r.bwmarrin(1)
	formats := []*contender{streaming(many/10, "decimal"), streaming(many/10, "base32"), streaming(many/10, "base62"), streaming(many/10, "hex")}
	one := &contender{sample: func() float64 {
		samples := make([]float64, starts)
		for i := range samples {
			took, _ := next()
			samples[i] = float64(took)
		}
		return median(samples)
	}}
	r.race(append(formats, bulk, peer, one)...)

	r.faster("`firn next -n 100000000 >/dev/null`", bulk, peer, 5)
	r.report("Its peak memory", fmt.Sprintf("%.1f MiB", peak), "under 40 MiB", peak > 0 && peak < 40)
	for _, c := range formats {
		r.note("A tenth as many, in "+c.name, fmt.Sprintf("%.2fx (%s)", peer.ns/c.ns, nanos(c.ns)))
	}
	r.report("`firn next` on an existing store", nanos(one.ns), "25 ms", one.ns <= 25e6)
}
