package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store/file"
)

// openFileStore returns the folder of a store in which the namespace of opts is open.
func openFileStore(t *testing.T, opts firn.Options) string {
	t.Helper()
	dir := t.TempDir()
	st, err := file.Open(dir)
	if err == nil {
		_, err = firn.Init(t.Context(), st, opts, firn.InitAssumeUnused)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func parseIDs(t *testing.T, format firn.Format, out string) []firn.ID {
	t.Helper()
	var ids []firn.ID
	for line := range strings.Lines(out) {
		id, err := format.Parse(strings.TrimSuffix(line, "\n"))
		if err != nil || len(ids) > 0 && id <= ids[len(ids)-1] {
			t.Fatalf("line %d is %q (%v), which does not follow the one before", len(ids)+1, line, err)
		}
		ids = append(ids, id)
	}
	return ids
}

func TestNextOnAFreshMachine(t *testing.T) {
	state := t.TempDir()
	line := "XDG_STATE_HOME=" + state + " next"
	before := time.Now().Truncate(time.Millisecond)
	status, first, errOut := runLine(t, line, "")
	for _, want := range []string{filepath.Join(state, "firn"), "this machine only", "waiting for a worker", "closed until"} {
		if status != exitOK || !strings.Contains(errOut, want) {
			t.Fatalf("status %d, %q; want %q", status, errOut, want)
		}
	}
	status, second, errOut := runLine(t, line, "")
	ids := parseIDs(t, firn.Decimal, first+second)
	if status != exitOK || errOut != "" || len(ids) != 2 {
		t.Fatalf("the second run: status %d, %q, %v", status, errOut, ids)
	}
	if parts, _ := firn.Snowflake.Decode(ids[0]); parts.Time.Before(before) || parts.Time.After(time.Now()) {
		t.Errorf("the time is %v", parts.Time)
	}
}

func TestNextInEachFormat(t *testing.T) {
	url := "file://" + openFileStore(t, firn.Options{})
	for _, format := range []firn.Format{firn.Decimal, firn.Base32, firn.Base62, firn.Hex} {
		status, out, errOut := runLine(t, "FIRN_STORE="+url+" next -n 20001 --format "+format.String(), "")
		if n := len(parseIDs(t, format, out)); status != exitOK || n != 20001 {
			t.Errorf("%v: status %d, %d IDs, %q", format, status, n, errOut)
		}
	}
}

func TestNextWithFieldsAndSettings(t *testing.T) {
	const fields = "time:39,tag.business:5,worker:5,datacenter:3,sequence:12"
	layout, err := firn.ParseLayout(fields, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), 10*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	dir := openFileStore(t, firn.Options{Namespace: "shop", Layout: layout, ExcludeWorkers: "0-3", Horizon: 2 * time.Second})
	status, out, errOut := runLine(t, "FIRN_SET=DataCenter=3 FIRN_EXCLUDE_WORKERS=0-3 FIRN_NAMESPACE=shop next --store file://"+dir+
		" --layout "+fields+" --epoch 2026-01-01 --tick 10ms --tag business=09 --worker 2-4 --horizon 2s --max-skew 0 --after 5", "")
	if status != exitOK {
		t.Fatal(status, errOut)
	}
	if parts, _ := layout.Decode(parseIDs(t, firn.Decimal, out)[0]); parts.Worker != 4 || parts.Fields["business"] != 9 || parts.Fields["datacenter"] != 3 {
		t.Errorf("got %+v", parts)
	}
}

func TestNextRefusals(t *testing.T) {
	dir := openFileStore(t, firn.Options{})
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"-n 0", exitUsage, "from 1 up"},
		{"5", exitUsage, `"5"`},
		{"--worker 1024", exitUsage, "0 to 1023"},
		{"--worker -1", exitUsage, "0 to 1023"},
		{"--layout twitter", exitUsage, "--set NAME=VALUE"},
		{"--layout twitter --set datacenter=32", exitUsage, "0 to 31"},
		{"--layout twitter --set datacenter=1,datacenter=2", exitUsage, "two values"},
		{"--set datacenter", exitUsage, "a whole number"},
		{"--layout time:41,tag.line:2,worker:8,sequence:12 --epoch 2026-01-01", exitUsage, "--tag NAME=VALUE"},
		{"--layout time:45,worker:10,sequence:12 --epoch 2026-01-01", exitUsage, "64"},
		{"--layout mastodon", exitUsage, "no worker field"},
		{"--epoch 1401277473", exitUsage, "seconds"},
		{"--namespace a/b", exitUsage, `"a/b"`},
		{"--namespace=", exitUsage, "namespace"},
		{"--horizon 0", exitUsage, "above zero"},
		{"--max-lanes 0", exitUsage, "use 1"},
		{"--on-clock-back wait", exitUsage, `"fail"`},
		{"--store ftp://user:secret@host", exitUsage, "unknown scheme"},
		{"--layout baidu", exitFailure, "2024-11-20"},
		{"--epoch 2999-01-01", exitFailure, "in the future"},
		{"--after 9000000000000000000", exitFailure, "2078-"},
		{"--layout twitter --set datacenter=1", exitFailure, `"time:41,worker:10,sequence:12"`},
		{"--horizon 5s", exitFailure, "horizon 1s"},
	} {
		status, out, errOut := runLine(t, "FIRN_STORE=file://"+dir+" next "+c.args, "")
		if status != c.status || out != "" || !strings.Contains(errOut, c.want) || strings.Count(errOut, "\n") != 1 || strings.Contains(errOut, "secret") {
			t.Errorf("%s: status %d, %q, %q; want %d and %q", c.args, status, out, errOut, c.status, c.want)
		}
	}
}

func TestNextLeavesABadStateFileAsItIs(t *testing.T) {
	for want, spoil := range map[string]func(path string) error{
		"damaged":   func(path string) error { return os.Truncate(path, 50) },
		"read-only": func(path string) error { return os.Chmod(path, 0o400) },
	} {
		dir := openFileStore(t, firn.Options{})
		path := filepath.Join(dir, "ns-default.state")
		if err := spoil(path); err != nil {
			t.Fatal(err)
		}
		before, _ := os.ReadFile(path)
		status, out, errOut := runLine(t, "next --store file://"+dir, "")
		if after, _ := os.ReadFile(path); status != exitFailure || out != "" || string(after) != string(before) ||
			!strings.Contains(errOut, want) || !strings.Contains(errOut, "ns-default.state") {
			t.Errorf("%s: status %d, %q, %q", want, status, out, errOut)
		}
	}
}
