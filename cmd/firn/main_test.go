package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/firn-id/firn"
)

const (
	sampleID   = "1757736463432491008"
	sampleLine = sampleID + " layout=snowflake time=2024-02-14T12:00:04.703Z worker=594 sequence=0\n"
)

// runLine runs a command line in this process. Leading NAME=VALUE words set the
// environment, and no other FIRN_ variable is set.
func runLine(t *testing.T, line, stdin string) (status int, stdout, stderr string) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "FIRN_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("XDG_STATE_HOME", t.TempDir()) // never the user's own store
	args := strings.Fields(line)
	for ; len(args) > 0 && strings.Contains(args[0], "="); args = args[1:] {
		name, value, _ := strings.Cut(args[0], "=")
		t.Setenv(name, value)
	}
	var out, errOut strings.Builder
	status = run(t.Context(), args, strings.NewReader(stdin), &out, &errOut)
	return status, out.String(), errOut.String()
}

func TestResults(t *testing.T) {
	for _, c := range []struct{ line, want string }{
		{"inspect " + sampleID, sampleLine},
		{"inspect --json --layout twitter " + sampleID, `{"id":"1757736463432491008","layout":"twitter","time":"2024-02-14T12:00:04.703Z","unix_ms":1707912004703,"fields":{"datacenter":18,"worker":18,"sequence":0}}` + "\n"},
		{"inspect --zone Asia/Shanghai " + sampleID, "time=2024-02-14T20:00:04.703+08:00"},
		{"inspect --format hex 00000000000010ff", "4351 layout=snowflake time=2010-11-04T01:42:54.657Z worker=1 sequence=255"},
		{"inspect --layout time:40,tag.line:2,worker:2,sequence:2 --epoch 2026-01-01 --tick 1s 91", "layout=custom time=2026-01-01T00:00:01.000Z line=1 worker=2 sequence=3"},
		{"inspect --layout all 175928847299117063", "layout=discord time=2016-04-30T11:18:25.796Z worker=1 process=0 sequence=7\n175928847299117063 layout=instagram"},
		{"FIRN_LAYOUT=twitter inspect " + sampleID, "layout=twitter"},
		{"FIRN_LAYOUT=nonsense FIRN_TICK= inspect --layout snowflake " + sampleID, sampleLine},
		{"layouts", "2024-11-20 (has run out)"},
		{"FIRN_LAYOUT=twitter layouts --json js53", `"workers":256,"ids_per_second_per_worker":16384,"js_safe":true`},
		{"layouts --layout baidu --epoch 2026-01-01", "\ncustom "},
		{"range 2000-01-01 2080-07-10T17:30:30.208Z", "0\n9223372036850581504\n"},
		{"range 2024-01-01 NOW", "1741610183685046272\n"},
		{"inspect --help", "[$FIRN_EPOCH]"},
		{"--version", "firn version "},
		{"completion bash", "__start_firn"},
		{"__complete inspect --layout s", "sonyflake2\n"},
		{"__complete inspect --format b", "base62\n"},
	} {
		if status, out, errOut := runLine(t, c.line, ""); status != exitOK || !strings.Contains(out, c.want) {
			t.Errorf("%s: status %d, %q, %q; want %q", c.line, status, out, errOut, c.want)
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"inspct", exitUsage, "Did you mean this? inspect"},
		{"inspect --\x1b[2J" + strings.Repeat("x", 1e5), exitUsage, "unknown flag"},
		{"inspect --epoch 1401277473 1", exitUsage, "looks like seconds"},
		{"inspect --layout nonsense 1", exitUsage, "--layout: invalid layout"},
		{"inspect --layout all --tick 1s 1", exitUsage, "one layout"},
		{"inspect --tick 0 1", exitUsage, "1ms to 1s"},
		{"inspect --zone Mars 1", exitUsage, "IANA"},
		{"FIRN_LAYOUT=nonsense inspect 1", exitUsage, "FIRN_LAYOUT: invalid layout"},
		{"FIRN_TICK=2s inspect 1", exitUsage, "FIRN_TICK: invalid layout"},
		{"range 2024-01-01", exitUsage, "missing TO: write firn range FROM TO"},
		{"range 2024-01-01 09:00 2024-01-02", exitUsage, "quotes"},
		{"range 2000-01-01 2100-01-01", exitUsage, "up to 2080-07-10T17:30:30.208Z"},
		{"range now 2024-01-01", exitUsage, "swap the two"},
		{"FIRN_MAX_SKEW=2 next", exitUsage, "FIRN_MAX_SKEW: use a duration with its unit"},
		{"audit", exitUsage, "missing FILE"},
		{"backfill", exitUsage, "missing FILE: write firn backfill FILE --column NAME --worker W"},
		{"workers redis://:secret@127.0.0.1", exitUsage, "put --store before"},
		{"layouts js53 twitter", exitUsage, "one LAYOUT"},
		{"layouts js53 --layout twitter", exitUsage, "once"},
		{"inspect 1.75774E+18", exitFailure, "spreadsheet"},
		{"inspect --layout js53 " + sampleID, exitFailure, "too large"},
	} {
		status, out, errOut := runLine(t, c.line, "")
		oneLine := strings.HasPrefix(errOut, prefix) && strings.Count(errOut, prefix) == 1 && strings.Count(errOut, "\n") == 1
		if status != c.status || out != "" || !oneLine || !strings.Contains(errOut, c.want) || strings.Contains(errOut, "\x1b") || len(errOut) > 3000 {
			t.Errorf("%.80q: status %d, %q, %.300q; want %d, %q", c.line, status, out, errOut, c.status, c.want)
		}
	}
}

func TestInspectReadsFilesAsSaved(t *testing.T) {
	messy := "\ufeff \"" + sampleID + "\"\t\r\n\r\n\"\"\n'" + sampleID + "'"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(messy)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(messy)
	for _, input := range []string{messy, little, big} {
		if status, out, errOut := runLine(t, "inspect", input); status != exitOK || out != sampleLine+sampleLine {
			t.Errorf("%q: status %d, %q, %q", input, status, out, errOut)
		}
	}
}

func TestInspectGoesOnAfterBadLines(t *testing.T) {
	status, out, errOut := runLine(t, "inspect", "oops\n\n"+strings.Repeat("1", 1e6)+"\n"+sampleID+"\n-5")
	lines := strings.Split(errOut, "\n")
	if status != exitFailure || out != sampleLine || len(lines) != 4 {
		t.Fatalf("status %d, %q, %q", status, out, errOut)
	}
	for i, want := range []string{"firn: line 1: invalid ID", "firn: line 3: invalid ID", "firn: line 5: invalid ID"} {
		if !strings.HasPrefix(lines[i], want) {
			t.Errorf("got %q, want %q", lines[i], want)
		}
	}
}

func TestLayoutNotes(t *testing.T) {
	l := firn.Snowflake
	for now, want := range map[time.Time]string{
		l.Epoch().Add(-1): "not started", l.Epoch(): "", l.End().Add(-1): "under a year left", l.End(): "has run out",
	} {
		if got := summarize(l, now).Note; got != want {
			t.Errorf("at %v: %q, want %q", now, got, want)
		}
	}
}
