package firn

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/firn-id/firn/internal/named"
	"github.com/firn-id/firn/internal/quote"
)

const (
	tagPrefix = "tag."

	maxLayoutBits = 64

	// minEpochMs is in 1973 as milliseconds, and in 5138 as seconds: a smaller
	// number other than 0 was surely not meant as milliseconds.
	minEpochMs = 100_000_000_000
)

// ParseLayout reads a preset's name, or a list of fields from the top bit down:
//
//	time:39,tag.business:5,worker:5,datacenter:3,sequence:12
//
// A list has time, worker and sequence once each, with time first, in at most
// 64 bits. A name that starts with "tag." is a tag, and any other a fixed
// field. Letter case and spaces around names and widths do not matter.
//
// A zero epoch or tick keeps a preset's own. A list needs an epoch, and its
// tick defaults to 1 ms. An error matches [ErrInvalidLayout].
func ParseLayout(text string, epoch time.Time, tick time.Duration) (Layout, error) {
	if !strings.Contains(text, ":") {
		l, err := findPreset(strings.TrimSpace(text))
		if err != nil {
			return Layout{}, err
		}
		return l.With(epoch, tick)
	}
	fields, err := parseFields(text)
	if err != nil {
		return Layout{}, err
	}
	l := newLayout(customName, fields, 0, 1)
	for _, kind := range []FieldKind{TimeField, WorkerField, SequenceField} {
		if _, ok := l.field(kind); !ok {
			return Layout{}, layoutErrorf("it has no %v field: a field list needs time, worker and sequence", kind)
		}
	}
	if fields[0].Kind != TimeField {
		return Layout{}, layoutErrorf("time must be the first field, so that IDs sort by it")
	}
	if epoch.IsZero() {
		return Layout{}, layoutErrorf("a field list needs an epoch, such as 2026-01-01")
	}
	return l.With(epoch, tick)
}

func parseFields(text string) ([]Field, error) {
	if n := strings.Count(text, ",") + 1; n > maxLayoutBits {
		return nil, layoutErrorf("%d fields cannot fit in %d bits", n, maxLayoutBits)
	}
	var fields []Field
	width := 0
	for item := range strings.SplitSeq(text, ",") {
		f, err := parseField(item)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(fields, func(other Field) bool { return other.Name == f.Name }) {
			return nil, layoutErrorf("two fields are named %s: give each its own name", f.Name)
		}
		fields = append(fields, f)
		width += f.Bits
	}
	if width > maxLayoutBits {
		return nil, layoutErrorf("its fields add up to %d bits, and an ID has %d: remove %d", width, maxLayoutBits, width-maxLayoutBits)
	}
	for i := range fields {
		width -= fields[i].Bits
		fields[i].Shift = width
	}
	return fields, nil
}

func parseField(item string) (Field, error) {
	name, width, _ := strings.Cut(item, ":")
	bits, err := strconv.ParseUint(strings.TrimSpace(width), 10, 8)
	if err != nil || bits == 0 || bits >= maxLayoutBits {
		return Field{}, layoutErrorf("field %s: write NAME:BITS with 1 to %d bits, and commas between fields", quote.Short(item), maxLayoutBits-1)
	}
	name, isTag := strings.CutPrefix(strings.ToLower(strings.TrimSpace(name)), tagPrefix)
	if !named.ValidName(name) {
		return Field{}, layoutErrorf("field %s: %s", quote.Short(item), named.NameRule)
	}
	f := Field{Name: name, Kind: FixedField, Bits: int(bits)}
	switch builtIn := slices.Index(fieldKindNames[:FixedField], name); {
	case builtIn >= 0 && isTag:
		return Field{}, layoutErrorf("a tag cannot be named %s: choose another name", name)
	case builtIn >= 0:
		f.Kind = FieldKind(builtIn)
	case isTag:
		f.Kind = TagField
	}
	return f, nil
}

// ParseEpoch reads a date (midnight UTC, whatever the host's zone), an RFC 3339
// time or Unix milliseconds. It refuses a number that looks like seconds.
// An error matches [ErrInvalidLayout].
func ParseEpoch(text string) (time.Time, error) {
	epoch, err := readEpoch(strings.TrimSpace(text))
	if err == nil {
		err = checkEpoch(epoch)
	}
	if err != nil {
		return time.Time{}, err
	}
	return epoch.UTC(), nil
}

func readEpoch(text string) (time.Time, error) {
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil {
		if date, err := time.Parse("20060102", text); err == nil {
			return time.Time{}, layoutErrorf("epoch %s looks like a date: write it as %s", text, date.Format(time.DateOnly))
		}
		if ms > 0 && ms < minEpochMs {
			return time.Time{}, layoutErrorf("epoch %d looks like seconds: give milliseconds, or write it as %s",
				ms, time.Unix(ms, 0).UTC().Format(timeFormat))
		}
		if ms >= lastMs {
			return time.Time{}, layoutErrorf("epoch %d looks like microseconds or nanoseconds: give milliseconds", ms)
		}
		return time.UnixMilli(ms), nil
	}
	for _, format := range []string{time.DateOnly, time.RFC3339} {
		if epoch, err := time.Parse(format, strings.ToUpper(text)); err == nil {
			return epoch, nil
		}
	}
	return time.Time{}, layoutErrorf("epoch %s: use a date (2026-01-01), a time with its offset (2026-01-01T00:00:00+08:00) or Unix milliseconds", quote.Short(text))
}

func checkEpoch(epoch time.Time) error {
	if epoch.Before(time.UnixMilli(0)) || !epoch.Before(time.UnixMilli(lastMs)) {
		return layoutErrorf("epoch %s: use one from 1970-01-01 to 9999-12-30", epoch.UTC().Format(timeFormat))
	}
	if epoch.Nanosecond()%int(time.Millisecond) != 0 {
		return layoutErrorf("epoch %s: use a whole number of milliseconds", epoch.UTC().Format(time.RFC3339Nano))
	}
	return nil
}
