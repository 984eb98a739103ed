package order

import (
	"slices"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/named"
)

// DefaultTemplate gives 100 workers 10,000 numbers a second each. Its letter
// keeps a spreadsheet from rounding a number to 15 digits.
const DefaultTemplate = "N{time:yyyyMMddHHmmss}{worker:2}{sequence:4}{check}"

// firstYear is the year that "yy" writes as 00. No number is older.
const firstYear = 2000

// The parts of a time, in the order in which they sort.
const (
	year = iota
	month
	day
	hour
	minute
	second
	fraction
	timeParts
)

// Template is a way of writing order numbers, in one time zone. It comes from
// [ParseTemplate], never changes, and is safe for concurrent use.
type Template struct {
	text string // the canonical spelling
	zone *time.Location

	blank string // a number with every field at zero

	// The places of the fields. An absent fraction or check has no width.
	time                    [timeParts]span
	worker, sequence, check span
	fields                  []Field

	fixed, tags []named.Limit
	tickMs      int64
}

// Field is a template's worker, its sequence, a fixed field or a tag.
type Field struct {
	Name   string // without the "tag." prefix
	Kind   firn.FieldKind
	Digits int

	at int
}

// Max returns the largest value that the field holds.
func (f Field) Max() int64 { return f.span().limit() - 1 }

func (f Field) span() span         { return span{f.at, f.Digits} }
func (f Field) limit() named.Limit { return named.Limit{Name: f.Name, Max: f.Max()} }
func (f Field) isExtra() bool      { return f.Kind == firn.FixedField || f.Kind == firn.TagField }

// String returns the template in its canonical spelling, which is the same for
// all templates that write the same numbers with the same fields.
func (t *Template) String() string { return t.text }

// Zone returns the zone whose time the numbers show.
func (t *Template) Zone() *time.Location { return t.zone }

// Len returns the length of every number, in bytes.
func (t *Template) Len() int { return len(t.blank) }

// Fields returns all fields but the time and the check digit, from left to right.
func (t *Template) Fields() []Field { return slices.Clone(t.fields) }

// Tick returns the smallest unit of time that numbers show.
func (t *Template) Tick() time.Duration { return time.Duration(t.tickMs) * time.Millisecond }

// End returns the first instant that the template cannot write: the start of
// 2100 in its zone with "yy", and of 10000 with "yyyy".
func (t *Template) End() time.Time {
	return t.newYear(t.baseYear() + int(t.time[year].limit()))
}

func (t *Template) newYear(y int) time.Time { return time.Date(y, time.January, 1, 0, 0, 0, 0, t.zone) }

// baseYear returns the year that is written as zeros.
func (t *Template) baseYear() int {
	if t.time[year].width == len("yy") {
		return firstYear
	}
	return 0
}
