package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFileCommands(t *testing.T) {
	const number = "N202508010030000700421"
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("users.csv", []byte("Users\n\nName;User ID\nZoe;"+sampleID+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	at := " --store file://" + filepath.ToSlash(dir) + "/store"
	for _, c := range []struct {
		line, stdin    string
		status         int
		stdout, stderr string
	}{
		{"range 2024-01-01 2024-01-02", "", exitOK, "1741610183685046272\n1741972571550646272\n", ""},
		{"range --zone Asia/Shanghai 2024-01-01T08:00 2024-01-02T00:00Z", "", exitOK, "1741610183685046272\n1741972571550646272\n", ""},
		{"range 1/2/2024 1/13/2024", "", exitOK, "1741972571550646272\n", ""},
		{"range 1/2/2024 1/3/2024", "", exitUsage, "", "--date-order"},
		{"range 2024-01-02 2024-01-01", "", exitUsage, "", "swap the two"},
		{"range 2024-01-01 2024-01-01", "", exitOK, "1741610183685046272\n", "does not include its end"},

		{"inspect", "user_id\n" + sampleID, exitOK, sampleLine, ""},
		{"inspect --csv users.csv --column user_id", "", exitOK, "Users\n\nName;User ID;time;worker;sequence\nZoe;" + sampleID + ";2024-02-14T12:00:04.703Z;594;0\n", ""},
		{"inspect --csv -", "id,Time\nbad,1\n,2\n0,3\n", exitFailure, "id,Time,firn_time,firn_worker,firn_sequence\nbad,1,,,\n,2,,,\n0,3,2010", "line 2: invalid ID"},
		{"inspect --csv users.csv --column no", "", exitFailure, "", `line 3 has "Name", "User ID": choose one with --column`},
		{"inspect --csv users.csv --layout all", "", exitUsage, "", "one layout"},
		{"inspect --csv users.csv --column 2", "", exitOK, ";594;0", "default layout, snowflake"},
		{"inspect users.csv", "", exitFailure, "", "give --csv"},
		{"inspect 2027010222423796239201", "", exitFailure, "", "--template and --zone"},
		{"inspect --csv missing.csv", "", exitFailure, "", "cannot read missing.csv"},

		{"inspect " + strings.ToLower(number) + " " + sampleID, "", exitOK, number + " zone=UTC time=2025-08-01T00:30:00.000Z worker=7 sequence=42\n" + sampleLine, ""},
		{"inspect --json --zone Europe/Warsaw", "Order No\n" + number, exitOK, `"unix_ms":1754001000000`, ""},
		{"inspect N202508010030000700241", "", exitFailure, "", "mistyped"},
		{"inspect N2025080100300007O0421", "", exitFailure, "", "mistyped"},
		{"inspect N20250801003000070421", "", exitFailure, "", "21 characters"},
		{"inspect --csv - --column no", "no\n" + number, exitOK, number + ",2025-08-01T00:30:00.000Z,7,42", ""},
		{"inspect --csv - --template {time:yyMMddHHmmss}{worker:1}{sequence:2}{tag.via:1}", "id\n2508010030007421", exitOK, "id,time,worker,sequence,via\n2508010030007421,2025-08-01T00:30:00.000Z,7,42,1", ""},
		{"FIRN_TEMPLATE={time:yyMMddHHmmss}{worker:1}{sequence:2} inspect 250801003000742 " + sampleID, "", exitOK, "worker=7 sequence=42\n" + sampleLine, ""},
		{"inspect --zone Local 0", "", exitOK, "worker=0", ""},

		{"audit users.csv --column userid", "", exitOK, "--exclude-workers 594 --after " + sampleID, ""},
		{"audit - --json", "7\n8\n7\n", exitFailure, `"lines":[1,3]`, ""},
		{"audit -", "id\n", exitFailure, "", "no IDs"},
		{"audit .", "", exitFailure, "", "cannot read ."},
		{"audit - --shards 0", "", exitUsage, "", "--shards"},

		{"init --assume-unused --exclude-workers 9" + at, "", exitOK, "", ""},
		{"backfill - --column at --worker 9" + at, "at\n2024-02-14 12:00\n", exitFailure, "", "line 2: time \"2024-02-14 12:00\": it has no offset"},
		{"backfill - --column at --worker 1024" + at, "", exitUsage, "", "0 to 1023"},
		{"backfill - --column at" + at, "", exitUsage, "", "worker"},
		{"backfill - --column at --worker 9 --zone UTC" + at, "at\n2024-02-14 12:00\n", exitOK, "at,id\n2024-02-14 12:00,17577364437", "you vouch"},
		{"workers" + at, "", exitOK, "9       regular  backfill", ""},
		{"backfill - --column at --worker 9 --zone Asia/Tokyo" + at, "at\n2024-02-14 12:00\n", exitFailure, "", "has served a backfill"},
	} {
		t.Run("", func(t *testing.T) {
			status, out, errOut := runLine(t, c.line, c.stdin)
			if status != c.status || !strings.Contains(out, c.stdout) || !strings.Contains(errOut, c.stderr) || status != exitOK && c.stdout == "" && out != "" {
				t.Errorf("%s: status %d, %q, %q; want %d, %q, %q", c.line, status, out, errOut, c.status, c.stdout, c.stderr)
			}
		})
	}
}

// The advice is pasted as it stands, on a node that may have the old writer's worker alone.
func TestAuditAdviceCanBePasted(t *testing.T) {
	for layout, worker := range map[string]string{
		"snowflake": "594", "twitter": "18", "discord --epoch 2010-01-01T00:00:00.5Z": "18",
		"time:41,tag.line:2,site:3,worker:5,sequence:12 --epoch 2000-01-01 --tick 2ms": "18",
	} {
		_, report, _ := runLine(t, "audit - --layout "+layout, sampleID)
		_, flags, _ := strings.Cut(report, "give every node:\n")
		flags, _, _ = strings.Cut(flags, "\n")
		expectLine(t, "init"+flags, exitOK, "excluded workers "+worker)
		expectLine(t, "doctor"+flags, exitOK)
		expectLine(t, "next --worker "+worker+flags, exitUsage, "exclude")
		_, id, errOut := runLine(t, "next --worker 7"+flags, "")
		if _, got, _ := runLine(t, "inspect --layout "+layout, id); !strings.Contains(got, " worker=7 ") {
			t.Errorf("%s gave %q: %s", flags, got, errOut)
		}
	}
	for _, c := range [][2]string{{"audit -", sampleID + "\n1.75774E+18"}, {"audit - --layout mastodon", "1"}} {
		if _, report, _ := runLine(t, c[0], c[1]); strings.Contains(report, "--after") || !strings.Contains(report, "Result") {
			t.Errorf("%v:\n%s", c, report)
		}
	}
}

func TestProgress(t *testing.T) {
	var shown strings.Builder
	p := progress{dst: &shown, size: 4e6}
	p.add(1e6)
	p.clear()
	if lines := strings.Split(shown.String(), "\r"); strings.TrimSpace(lines[0]) != "firn: read 1 MB (25%)" || lines[1] != strings.Repeat(" ", len(lines[0])) {
		t.Errorf("got %q", lines)
	}
}
