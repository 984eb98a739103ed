package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/engine/lease"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/storeurl"
)

// expectLine runs a command line, and checks its status and what it says on either stream.
func expectLine(t *testing.T, line string, wantStatus int, wants ...string) string {
	t.Helper()
	status, out, errOut := runLine(t, line, "")
	if status != wantStatus {
		t.Fatalf("%s: status %d, want %d\n%s%s", line, status, wantStatus, out, errOut)
	}
	for _, want := range wants {
		if !strings.Contains(out+errOut, want) {
			t.Errorf("%s: no %q in\n%s%s", line, want, out, errOut)
		}
	}
	return out + errOut
}

func storeAt(t *testing.T, url string) store.Store {
	t.Helper()
	st, err := storeurl.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = st.Close() })
	return st
}

func defaultTable(t *testing.T, st store.Store) store.Table {
	t.Helper()
	table, err := st.Read(t.Context(), firn.DefaultNamespace)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// editTable writes a header, or new entries, behind firn's back.
func editTable(t *testing.T, st store.Store, header string, entries ...store.Change) {
	t.Helper()
	swap := store.Swap{Header: defaultTable(t, st).Header, NewHeader: header, Entries: entries}
	if matched, _, err := st.Swap(t.Context(), firn.DefaultNamespace, swap); !matched {
		t.Fatalf("the swap did not match (%v)", err)
	}
}

func TestWorkers(t *testing.T) {
	url := "file://" + openFileStore(t, firn.Options{Layout: firn.Twitter, ExcludeWorkers: "0-3"})
	expectLine(t, "next --layout twitter --exclude-workers 0-3 --set datacenter=3 --worker 9 --store "+url, exitOK)
	st := storeAt(t, url)
	held := lease.Entry{UntilMs: 1 << 42, Held: true, Reservation: "r", Nonce: "n", Holder: "web\u202e1"}
	editTable(t, st, "", store.Change{Key: "datacenter=4/7", New: held.Encode()}, store.Change{Key: "datacenter=3/0/backfill", New: "digest nonce etl:1"})

	expectLine(t, "workers --store "+url, exitOK, "datacenter=3/9  regular  released", "datacenter=4/7  spare    held", `web\u202e1`,
		"datacenter=4 has 32 workers: 27 free, 1 in use, 0 closed, 4 excluded")
	expectLine(t, "workers --store "+url, exitOK, "datacenter=3/0  regular  backfill  -", "etl:1")
	expectLine(t, "workers --json --store "+url, exitOK, `"backfills":[{"worker":0,"fixed":{"datacenter":3},"spare":false,"state":"backfill","holder":"etl:1"}]`)
	expectLine(t, "workers --json --store "+url, exitOK, `{"namespace":"default","state":"ok"`, `"worker":9,"fixed":{"datacenter":3}`)
	expectLine(t, "workers --namespace other --store "+url, exitFailure, `"other" does not exist`)
	expectLine(t, "workers --json --namespace other --store "+url, exitFailure, `"state":"missing"`)
	expectLine(t, "workers --namespace a/b --store "+url, exitUsage, "letters")
}

func TestAMistypedFolderIsNotCreated(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "fim")
	expectLine(t, "workers", exitFailure, "local store does not exist yet")
	for _, command := range []string{"workers", "doctor", "doctor --json", "init --update --horizon 2s", "backfill - --column at --worker 1"} {
		expectLine(t, command+" --store file://"+dir, exitFailure, dir+" does not exist")
		if _, err := os.Stat(dir); err == nil {
			t.Fatalf("%s created it", command)
		}
	}
}

func TestEscape(t *testing.T) {
	if got, want := escape("é \"a\"\x1b[2J\t\n\u009b\xff"), "é \"a\"\\x1b[2J\\t\\n\\u009b\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
