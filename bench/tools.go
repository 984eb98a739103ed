package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/testenv/serveenv"
)

const (
	auditIDs    = 10_000_000
	inspectIDs  = 2_000_000
	tableRows   = 1_000_000
	maxIDBytes  = 24
	sampleStart = 1_704_067_200_000 // 2024, in Unix milliseconds

	// maxGrowth is what a row may cost at ten times the size, as caches no longer hold the job.
	maxGrowth = 1.5
)

// sampleID is the ith of a fleet's IDs, in order: 16 workers make 4 each in every 50 ms.
func sampleID(i int) int64 {
	tick := sampleStart + int64(i/64)*50 - firn.Snowflake.Epoch().UnixMilli()
	return tick<<22 | int64(i/4%16)<<12 | int64(i%4)
}

func idLine(dst []byte, i int) []byte { return strconv.AppendInt(dst, sampleID(i), 10) }

func tableLine(dst []byte, i int) []byte {
	dst = time.UnixMilli(sampleStart+int64(i)*7).UTC().AppendFormat(append(idLine(dst, i), ','), "2006-01-02 15:04:05.000-07")
	return append(dst, `,"Li, Wei",12.50`...)
}

// sampleFile writes n lines below a header.
func (r *run) sampleFile(header string, n int, shuffled bool, line func([]byte, int) []byte) string {
	order := make([]int32, n)
	for i := range order {
		order[i] = int32(i)
	}
	if shuffled {
		rand.New(rand.NewPCG(1, 2)).Shuffle(n, func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	file, err := os.Create(filepath.Join(r.TempDir(), "sample"))
	r.must(err)
	w := bufio.NewWriterSize(file, 1<<20)
	_, _ = w.WriteString(header) // Flush reports errors
	for _, i := range order {
		_, _ = w.Write(append(line(w.AvailableBuffer(), int(i)), '\n'))
	}
	r.must(w.Flush())
	r.must(file.Close())
	return file.Name()
}

func toolsSuite(r *run) {
	firn := serveenv.Binary(r)
	for _, order := range []string{"sorted", "shuffled"} {
		path := r.sampleFile("", auditIDs, order == "shuffled", idLine)
		file, pipe := r.tool("", auditIDs, "", firn, "audit", path), r.tool("", auditIDs, path, firn, "audit", "-")
		peer := r.tool("`sort \\| uniq -d`", auditIDs, "", "sh", "-c", `LC_ALL=C sort "$0" | uniq -d`, path)
		r.race(&file.contender, &pipe.contender, &peer.contender)
		r.faster("`audit` of 10 million IDs, "+order, &file.contender, &peer.contender, 2)
		r.faster("The same from a pipe", &pipe.contender, &peer.contender, 2)
		bytes := max(file.bytesPerRow(), pipe.bytesPerRow())
		r.report("Their peak memory", fmt.Sprintf("%.1f bytes an ID", bytes), "at most "+strconv.Itoa(maxIDBytes), bytes > 0 && bytes <= maxIDBytes)
		r.must(os.Remove(path))
	}

	path := r.sampleFile("", inspectIDs, true, idLine)
	ours := r.tool("", inspectIDs, path, firn, "inspect", "--json")
	peer := &contender{name: "encoding/json", sample: func() cost {
		start := time.Now()
		r.plainInspect(path)
		return costOf(time.Since(start), 0, inspectIDs)
	}}
	r.race(&ours.contender, peer)
	r.faster("`inspect --json` of a stream", &ours.contender, peer, 2)
	r.note("Its peak memory", fmt.Sprintf("%.1f MiB", ours.mib))
}

// plainInspect is what one would write in place of `firn inspect --json`.
func (r *run) plainInspect(path string) {
	type fields struct {
		Worker   int64 `json:"worker"`
		Sequence int64 `json:"sequence"`
	}
	type answer struct {
		ID     string    `json:"id"`
		Layout string    `json:"layout"`
		Time   time.Time `json:"time"`
		UnixMs int64     `json:"unix_ms"`
		Fields fields    `json:"fields"`
	}
	file, err := os.Open(path)
	r.must(err)
	defer file.Close() //nolint:errcheck // it was only read
	out, epochMs := bufio.NewWriter(io.Discard), firn.Snowflake.Epoch().UnixMilli()
	lines, encoder := bufio.NewScanner(file), json.NewEncoder(out)
	for err == nil && lines.Scan() {
		text := lines.Text()
		var id int64
		if id, err = strconv.ParseInt(text, 10, 64); err == nil {
			ms := id>>22 + epochMs
			err = encoder.Encode(answer{text, "snowflake", time.UnixMilli(ms).UTC(), ms, fields{id >> 12 & 1023, id & 4095}})
		}
	}
	r.must(err)
	r.must(lines.Err())
}

// toolsScaleSuite runs each tool at two sizes. It needs 3 GB of disk and 2 GB of memory.
func toolsScaleSuite(r *run) {
	firn, url := serveenv.Binary(r), "file://"+r.TempDir()
	r.execute(exec.Command(firn, "init", "--store", url, "--exclude-workers", "100-101")) // none of the sample's
	const header = "user_id,created_at,name,amount\n"
	for _, c := range []struct {
		work, header string
		rows         int
		line         func([]byte, int) []byte
		streams      bool
		args         func(size int) []string
	}{
		{"`audit`", "", auditIDs, idLine, false, func(int) []string { return []string{"audit", "-"} }},
		{"`inspect --json`", "", inspectIDs, idLine, true, func(int) []string { return []string{"inspect", "--json"} }},
		{"`inspect --csv`", header, tableRows, tableLine, true, func(int) []string { return []string{"inspect", "--csv", "-", "--column", "user_id"} }},
		{"`backfill`", header, tableRows, tableLine, false, func(size int) []string {
			return []string{"backfill", "-", "--column", "created_at", "--store", url, "--worker", strconv.Itoa(100 + size)}
		}},
	} {
		var tools [2]*tool
		var paths [2]string
		for size, rows := range []int{c.rows, 10 * c.rows} {
			paths[size] = r.sampleFile(c.header, rows, true, c.line)
			tools[size] = r.tool("", rows, paths[size], append([]string{firn}, c.args(size)...)...)
		}
		small, large := tools[0], tools[1]
		r.race(&small.contender, &large.contender)
		r.report(fmt.Sprintf("%s of %d million rows, then ten times as many", c.work, c.rows/1e6),
			fmt.Sprintf("%s a row, then %s", nanos(small.ns), nanos(large.ns)), fmt.Sprintf("within %gx", maxGrowth), large.ns <= maxGrowth*small.ns)
		if c.streams {
			r.report("Its peak memory", fmt.Sprintf("%.1f MiB, then %.1f", small.mib, large.mib), "constant", small.mib > 0 && large.mib <= maxGrowth*small.mib)
		} else {
			r.report("Its peak memory", fmt.Sprintf("%.1f bytes a row, then %.1f", small.bytesPerRow(), large.bytesPerRow()),
				"no more", large.mib > 0 && large.bytesPerRow() <= small.bytesPerRow())
		}
		for _, path := range paths {
			r.must(os.Remove(path))
		}
	}
}
