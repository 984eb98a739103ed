package firntest_test

import (
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/firntest"
)

func TestGeneratorsInDifferentTestsDoNotCollide(t *testing.T) {
	seen := make(map[firn.ID]bool)
	for range 50 {
		t.Run("", func(t *testing.T) {
			ids := make([]firn.ID, 1000)
			if err := firntest.New(t).Fill(t.Context(), ids); err != nil {
				t.Fatal(err)
			}
			for _, id := range ids {
				if seen[id] {
					t.Fatalf("%d repeats", id)
				}
				seen[id] = true
			}
		})
	}
}

func TestIDsFollowAHandDrivenClock(t *testing.T) {
	clock := firntest.NewClock(time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC))
	for _, layout := range []firn.Layout{firn.Snowflake, firn.JS53} {
		gen := firntest.Open(t, firn.Options{Clock: clock, Layout: layout})
		for _, d := range []time.Duration{0, time.Second, time.Hour, 400 * 24 * time.Hour} {
			clock.Advance(d)
			id, err := gen.Next(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if parts, _ := layout.Decode(id); !parts.Time.Equal(clock.Wall()) {
				t.Errorf("%s: the time is %v at %v", layout.Name(), parts.Time, clock.Wall())
			}
		}
	}
}

func TestAWorkerCanBeReopenedOnAStillClock(t *testing.T) {
	opts := firn.Options{Clock: firntest.NewClock(time.Now()), Worker: "3"}
	var last firn.ID
	for range 2 {
		gen := firntest.Open(t, opts)
		id, err := gen.Next(t.Context())
		if err != nil || id <= last || gen.Close() != nil {
			t.Fatalf("%d (%v) after %d", id, err, last)
		}
		last = id
	}
}

func TestAStepForwardHoldsUpNeitherCallsNorClose(t *testing.T) {
	clock := firntest.NewClock(time.Now())
	gen := firntest.Open(t, firn.Options{Clock: clock})
	clock.Step(time.Hour)
	clock.Advance(time.Minute)
	if _, err := gen.Next(t.Context()); err != nil {
		t.Error(err)
	}
	if err := gen.Close(); err != nil {
		t.Error(err)
	}
}
