package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"time"

	"github.com/firn-id/firn/internal/testenv/serveenv"
)

func commandSuite(r *run) {
	const many, starts = 100_000_000, 21
	firn, url := serveenv.Binary(r), "file://"+r.TempDir()
	next := func() time.Duration {
		took, _ := r.execute(exec.Command(firn, "next", "--store", url))
		return took
	}
	next() // creates the store

	streaming := func(n int, format string) *tool {
		return r.tool(format, n, "", firn, "next", "--store", url, "-n", strconv.Itoa(n), "--format", format)
	}
	bulk, peer, one := streaming(many, "decimal"), r.bwmarrin(1), typical("", starts, next)
	var formats []*contender
	for _, format := range []string{"decimal", "base32", "base62", "hex"} {
		formats = append(formats, &streaming(many/10, format).contender)
	}
	r.race(append(formats, &bulk.contender, peer, one)...)

	r.faster("`firn next -n 100000000 >/dev/null`", &bulk.contender, peer, 5)
	r.report("Its peak memory", fmt.Sprintf("%.1f MiB", bulk.mib), "under 40 MiB", bulk.mib > 0 && bulk.mib < 40)
	for _, c := range formats {
		r.note("A tenth as many, in "+c.name, versus(c, peer))
	}
	r.report("`firn next` on an existing store", nanos(one.ns), "at most 25 ms", one.ns <= 25e6)
}
