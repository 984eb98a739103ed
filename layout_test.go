package firn

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestZeroLayoutIsSnowflake(t *testing.T) {
	var zero Layout
	zero.Fields()[0].Bits = 1 // a copy
	if got := zero.String(); got != "snowflake (time:41,worker:10,sequence:12, epoch 2010-11-04T01:42:54.657Z, tick 1ms)" {
		t.Error(got)
	}
}

func TestLayoutEnd(t *testing.T) {
	epoch := utcDate(2026, 1, 1)
	for _, c := range []struct {
		layout Layout
		want   string
	}{
		{Snowflake, "2080-07-10"},
		{Instagram, "2046-06-27"},
		{Baidu, "2024-11-20"},
		{Yitter, "9999-12-31"},
		{mustLayout(t, businessSpec, epoch, 0), "2034-09-17"},
		{mustLayout(t, "time:60,worker:2,sequence:2", epoch, time.Second), "9999-12-31"},
	} {
		if got := c.layout.End().Format(time.DateOnly); got != c.want {
			t.Errorf("%v ends on %s, want %s", c.layout, got, c.want)
		}
	}
}

func TestParseLayout(t *testing.T) {
	l := mustLayout(t, " Time:39, TAG.Business : 5,worker:5,datacenter:3,sequence:12", utcDate(2026, 1, 1), 0)
	want := []Field{
		{"time", TimeField, 39, 25}, {"business", TagField, 5, 20}, {"worker", WorkerField, 5, 15},
		{"datacenter", FixedField, 3, 12}, {"sequence", SequenceField, 12, 0},
	}
	if l.Spec() != businessSpec || l.Name() != "custom" || l.Tick() != time.Millisecond || !slices.Equal(l.Fields(), want) {
		t.Error(l, l.Fields())
	}
	for _, p := range Presets() {
		if same := mustLayout(t, strings.ToUpper(p.Name()), p.Epoch(), p.Tick()); same.String() != p.String() {
			t.Errorf("%v became %v", p, same)
		}
		if other := mustLayout(t, p.Name(), time.Time{}, 2*time.Millisecond); other.Name() != "custom" || !other.Epoch().Equal(p.Epoch()) {
			t.Errorf("%v with another tick is %v", p, other)
		}
	}
}

func TestParseLayoutRefuses(t *testing.T) {
	epoch := utcDate(2026, 1, 1)
	for text, want := range map[string]string{
		"":                              "no preset",
		"snowflak":                      "snowflake, twitter",
		"time:43,worker:10,sequence:12": "65 bits",
		"time:41,sequence:12":           "no worker",
		"worker:10,time:41,sequence:12": "first",
		"time:41;worker:10":             "commas",
		"time:0":                        "1 to 63",
		"time:-1":                       "1 to 63",
		"time:41,a:1,tag.a:1":           "two fields",
		"time:41,tag.worker:1":          "a tag cannot",
		`time:41,a"b:1`:                 "a name starts",
		"time:41,tag.:1":                "a name starts",
		strings.Repeat("a:1,", 1000):    "cannot fit",
	} {
		_, err := ParseLayout(text, epoch, 0)
		checkError(t, err, ErrInvalidLayout, want)
	}
	_, err := ParseLayout(businessSpec, time.Time{}, 0)
	checkError(t, err, ErrInvalidLayout, "needs an epoch")
	for _, tick := range []time.Duration{-time.Second, 1, 1500 * time.Microsecond, 1001 * time.Millisecond} {
		_, err = Snowflake.With(epoch, tick)
		checkError(t, err, ErrInvalidLayout, "1ms to 1s")
	}
	_, err = Snowflake.With(epoch.Add(1), 0)
	checkError(t, err, ErrInvalidLayout, "whole number of milliseconds")
}

func TestParseEpoch(t *testing.T) {
	for text, want := range map[string]int64{
		"2016-11-01": 1477958400000, "2016-11-01T08:00:00.5+08:00": 1477958400500, "1477958400000": 1477958400000, "0": 0,
	} {
		if got, err := ParseEpoch(text); got.UnixMilli() != want || err != nil {
			t.Error(text, got, err)
		}
	}
	for text, want := range map[string]string{
		"1401277473": "looks like seconds", "20260101": "2026-01-01", "1401277473000000": "microseconds",
		"-1": "1970", "0001-01-01": "1970", "": "use a date", "01/02/2026": "use a date", "2026-01-01T00:00:00": "offset",
	} {
		_, err := ParseEpoch(text)
		checkError(t, err, ErrInvalidLayout, want)
	}
}

func FuzzParseLayout(f *testing.F) {
	f.Add(businessSpec, "2026-01-01", 1, int64(1<<62))
	f.Add("time:1,worker:62,sequence:1", "0", 1000, int64(1))
	f.Add("yitter", "2016-11-01T08:00:00+08:00", 0, int64(-1))
	f.Fuzz(func(t *testing.T, text, epochText string, tickMs int, n int64) {
		epoch, epochErr := ParseEpoch(epochText)
		l, err := ParseLayout(text, epoch, time.Duration(tickMs)*time.Millisecond)
		for _, err := range []error{epochErr, err} {
			if err != nil && !errors.Is(err, ErrInvalidLayout) {
				t.Fatal(err)
			}
		}
		if err != nil {
			return
		}
		if !l.End().After(l.Epoch()) {
			t.Fatalf("%v ends at %v", l, l.End())
		}
		if _, ok := l.field(WorkerField); ok {
			if again := mustLayout(t, l.Spec(), l.Epoch(), l.Tick()); !slices.Equal(again.Fields(), l.Fields()) {
				t.Fatalf("%v came back as %v", l, again)
			}
		}
		if parts, err := l.Decode(ID(n)); err == nil {
			if id, err := l.Compose(parts); id != ID(n) || err != nil {
				t.Fatalf("%v: %d came back as %d, %v", l, n, id, err)
			}
		}
	})
}
