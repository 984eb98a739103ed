package order

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/quote"
)

// spreadsheetDigits is how many digits of a number a spreadsheet keeps.
const spreadsheetDigits = 15

var scientific = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+?\d{1,3}$`)

// Parse takes a number apart, whatever its letter case and the spaces around
// it. The time is the start of the number's tick, in the template's zone.
// An error matches [ErrInvalidNumber], and for a wrong check digit [ErrMistyped].
func (t *Template) Parse(number string) (firn.Parts, error) {
	number = strings.TrimSpace(number)
	clean, err := t.match(make([]byte, 0, maxNumberBytes), number)
	if err != nil {
		return firn.Parts{}, err
	}
	if t.check.width > 0 && damm(0, clean[:t.check.end()]) != 0 {
		return firn.Parts{}, mistyped(number)
	}
	if !t.hasLiteralDigits(clean) {
		return firn.Parts{}, numberErrorf(number, "it lacks digits that every number of %s has: check the number and the template", t)
	}
	parts := firn.Parts{Worker: t.worker.get(clean), Sequence: t.sequence.get(clean)}
	if parts.Time, err = t.readTime(clean, number); err != nil {
		return firn.Parts{}, err
	}
	if n := len(t.fixed) + len(t.tags); n > 0 {
		parts.Fields = make(firn.Values, n)
	}
	for _, f := range t.fields {
		if f.isExtra() {
			parts.Fields[f.Name] = f.span().get(clean)
		}
	}
	return parts, nil
}

// match appends the template's own text to dst, with the digits of number. It
// goes by characters, since a letter's cases may differ in length.
func (t *Template) match(dst []byte, number string) ([]byte, error) {
	rest, position := number, 0
	for _, want := range t.blank {
		got, size := utf8.DecodeRuneInString(rest)
		position++
		switch {
		case isDigit(want) && isDigit(got):
			dst = append(dst, byte(got))
		case got == want || strings.EqualFold(string(got), string(want)):
			dst = utf8.AppendRune(dst, want)
		default:
			return nil, t.mismatch(number, position, got, want)
		}
		rest = rest[size:]
	}
	if rest != "" {
		return nil, t.mismatch(number, 0, 0, 0)
	}
	return dst, nil
}

// mismatch explains a number that has the wrong length, or got for want at a position.
func (t *Template) mismatch(number string, position int, got, want rune) error {
	has, needs := utf8.RuneCountInString(number), utf8.RuneCountInString(t.blank)
	switch {
	case number == "":
		return numberErrorf(number, "it is empty")
	case scientific.MatchString(number):
		return numberErrorf(number, "a spreadsheet has rounded it, and the lost digits cannot be recovered: export order numbers as text")
	case has != needs:
		return numberErrorf(number, "it has %d characters, and numbers of %s have %d: check the number and the template", has, t, needs)
	case isDigit(want):
		return numberErrorf(number, "it is mistyped, or of another template: %q at position %d should be a digit", got, position)
	}
	return numberErrorf(number, "it is mistyped, or of another template: %q at position %d should be %q", got, position, want)
}

func mistyped(number string) error {
	remedy := "compare it with the original"
	if kept := strings.TrimRight(number, "0"); len(kept) <= spreadsheetDigits && strings.Trim(kept, "0123456789") == "" {
		remedy += fmt.Sprintf(", as a spreadsheet may have rounded it to %d digits", spreadsheetDigits)
	}
	return fmt.Errorf("%w %s: its check digit does not match: %s", ErrMistyped, quote.Short(number), remedy)
}

// hasLiteralDigits reports whether the digits outside the fields are the template's.
func (t *Template) hasLiteralDigits(clean []byte) bool {
	blank := append(make([]byte, 0, maxNumberBytes), clean...)
	for _, s := range t.time {
		s.put(blank, 0)
	}
	for _, f := range t.fields {
		f.span().put(blank, 0)
	}
	t.check.put(blank, 0)
	return bytes.Equal(blank, []byte(t.blank))
}

func (t *Template) readTime(clean []byte, number string) (time.Time, error) {
	var v [fraction]int
	for part := range v {
		v[part] = int(t.time[part].get(clean))
	}
	v[year] += t.baseYear()
	wall := time.Date(v[year], time.Month(v[month]), v[day], v[hour], v[minute], v[second], 0, time.UTC)
	y, mo, d := wall.Date()
	h, mi, s := wall.Clock()
	if v != [...]int{y, int(mo), d, h, mi, s} {
		return time.Time{}, numberErrorf(number, "there is no such time as %04d-%02d-%02d %02d:%02d:%02d: check the number and the template",
			v[year], v[month], v[day], v[hour], v[minute], v[second])
	}
	if y < firstYear {
		return time.Time{}, numberErrorf(number, "its year is %d, and no number is from before %d: check the number and the template", y, firstYear)
	}
	unix, last, ok := t.passes(wall.Unix())
	if !ok {
		return time.Time{}, numberErrorf(number, "%s never existed in %s, whose clocks skipped it: check the number and the zone", wall.Format(time.DateTime), t.zone)
	}
	if t.sequence.get(clean) >= t.sequence.limit()/2 {
		unix = last
	}
	return time.UnixMilli(1000*unix + t.time[fraction].get(clean)*t.tickMs).In(t.zone), nil
}
