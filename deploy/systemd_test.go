//go:build linux

package deploy_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/firn-id/firn/internal/testenv"
	"github.com/firn-id/firn/internal/testenv/serveenv"
)

func TestUnitVerifies(t *testing.T) {
	t.Parallel()
	analyze := testenv.Find(t, "systemd-analyze")
	path := filepath.Join(t.TempDir(), "firn.service")
	unit := replace(t, read(t, "firn.service"), "/usr/local/bin/firn", serveenv.Binary(t))
	if err := os.WriteFile(path, []byte(unit), 0o644); err != nil {
		t.Fatal(err)
	}
	// An unknown key is only a warning.
	if out, err := exec.Command(analyze, "verify", path).CombinedOutput(); err != nil || strings.Contains(string(out), "firn.service") {
		t.Errorf("%v\n%s", err, out)
	}
	// The threshold is an exposure of 2.0, on a scale on which a plain unit has 9.6.
	if out, err := exec.Command(analyze, "security", "--offline=true", "--threshold=20", path).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestUnitCommands(t *testing.T) {
	t.Parallel()
	unit := read(t, "firn.service")
	setting := func(key string) string {
		return regexp.MustCompile(`(?m)^` + key + `=(.*)$`).FindStringSubmatch(unit)[1]
	}
	tokens := serveenv.WriteFile(t, "old")
	args := replace(t, setting("ExecStart"), "/usr/local/bin/firn serve", "")
	server := serveenv.Start(t, strings.Fields(replace(t, args, "/etc/firn/tokens", tokens))...)
	url := "http://" + server.Addr("http") + "/v1/id"
	expectStatus(t, url, "old", http.StatusOK)

	if err := os.WriteFile(tokens, []byte("new"), 0o600); err != nil {
		t.Fatal(err)
	}
	reload := strings.Fields(replace(t, setting("ExecReload"), "$MAINPID", strconv.Itoa(server.Pid())))
	testenv.Output(t, exec.Command(reload[0], reload[1:]...))
	server.Await("reloaded the tokens")
	expectStatus(t, url, "old", http.StatusUnauthorized)
	expectStatus(t, url, "new", http.StatusOK)

	if status := serveenv.Launch(t, "--no-such-flag").Wait(); strconv.Itoa(status) != setting("RestartPreventExitStatus") {
		t.Errorf("wrong usage exits with %d, which the unit would restart", status)
	}
}
