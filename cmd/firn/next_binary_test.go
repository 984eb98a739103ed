//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/engine/lease"
	"github.com/firn-id/firn/internal/testenv/serveenv"
	"github.com/firn-id/firn/store/file"
)

func heldWorkers(t *testing.T, dir string) (held, all int) {
	t.Helper()
	st, err := file.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	table, err := st.Read(context.Background(), firn.DefaultNamespace)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range table.Entries {
		if entry, err := lease.ParseEntry(text); err != nil || entry.Held {
			held++
		}
	}
	return held, len(table.Entries)
}

func TestNextBinary(t *testing.T) {
	binary := serveenv.Binary(t)
	const endless = "1000000000000"
	for name, c := range map[string]struct {
		end    func(*testing.T, *process)
		status int
	}{
		"closed pipe":            {func(_ *testing.T, p *process) { _ = p.stdout.Close() }, exitOK},
		"SIGTERM on a full pipe": {func(t *testing.T, p *process) { p.signal(t, syscall.SIGTERM) }, 143},
		"Ctrl-C": {func(t *testing.T, p *process) {
			p.signal(t, os.Interrupt)
			if rest, _ := io.ReadAll(p.stdout); !strings.HasSuffix(string(rest), "\n") {
				t.Error("the last line is cut short")
			}
		}, 130},
	} {
		t.Run(name+" releases the workers", func(t *testing.T) {
			dir := openFileStore(t, firn.Options{})
			p := startProcess(t, binary, nil, "next", "--store", "file://"+dir, "-n", endless)
			if _, err := io.CopyN(io.Discard, p.stdout, 4<<20); err != nil {
				t.Fatal(err)
			}
			c.end(t, p)
			p.expectQuietExit(t, c.status)
			if held, all := heldWorkers(t, dir); held != 0 || all == 0 {
				t.Errorf("%d of %d workers are still held", held, all)
			}
		})
	}

	t.Run("processes that race and are killed repeat no ID", func(t *testing.T) {
		dir := openFileStore(t, firn.Options{})
		var mu sync.Mutex
		var all []firn.ID
		var wg sync.WaitGroup
		for range 6 {
			p := startProcess(t, binary, nil, "next", "--store", "file://"+dir, "--worker", "0-2", "--borrow", "1s", "-n", endless)
			wg.Go(func() {
				lines := bufio.NewScanner(p.stdout)
				for i := 0; i < 100_000 && lines.Scan(); i++ {
					id, err := firn.Parse(lines.Text())
					if err != nil {
						t.Error(err)
					}
					mu.Lock()
					all = append(all, id)
					mu.Unlock()
				}
				p.signal(t, os.Kill)
				_ = p.cmd.Wait()
			})
		}
		wg.Wait()
		slices.Sort(all)
		if distinct := len(slices.Compact(all)); distinct != 600_000 {
			t.Errorf("%d distinct IDs of %d", distinct, len(all))
		}
	})
}
