package pgenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// nobody is the user and the group that servers get in place of root, which
// they refuse.
const nobody = 65534

// unprivileged returns a command that runs in dir, which it owns, and not as root.
func unprivileged(t testing.TB, dir, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if os.Geteuid() == 0 {
		handOver(t, dir)
		runAsNobody(cmd)
	}
	return cmd
}

// handOver gives dir and its files to the user that servers run as.
func handOver(t testing.TB, dir string) {
	t.Helper()
	if os.Geteuid() != 0 {
		return
	}
	if err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, nobody, nobody)
	}); err != nil {
		t.Fatal(err)
	}
}
