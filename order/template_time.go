package order

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/firn-id/firn/internal/quote"
)

const timeHint = "write the time as {time:yyyyMMddHHmmss}"

// timeSpellings has the ways to write each part. Their lengths are their widths.
var timeSpellings = [timeParts][]string{
	year: {"yyyy", "yy"}, month: {"MM"}, day: {"dd"}, hour: {"HH"}, minute: {"mm"}, second: {"ss"},
	fraction: {"SSS", "SS", "S"},
}

var timeNames = [timeParts]string{"year", "month", "day", "hour", "minute", "second", "fraction of a second"}

// addTime adds the pattern of a {time:...} field: parts, and punctuation between them.
func (b *builder) addTime(pattern string) error {
	if !strings.ContainsFunc(pattern, isPatternLetter) {
		return templateErrorf("the time %s has no part such as yyyy: %s", quote.Short(pattern), timeHint)
	}
	for pattern != "" {
		r, size := utf8.DecodeRuneInString(pattern)
		var err error
		if isPatternLetter(r) || isDigit(r) {
			size = len(pattern) - len(strings.TrimLeft(pattern, string(r)))
			err = b.addTimePart(pattern[:size])
		} else {
			err = b.addLiteral(pattern[:size])
		}
		if err != nil {
			return err
		}
		pattern = pattern[size:]
	}
	return nil
}

func isPatternLetter(r rune) bool { return r < utf8.RuneSelf && unicode.IsLetter(r) }

func (b *builder) addTimePart(spelling string) error {
	part := slices.IndexFunc(timeSpellings[:], func(known []string) bool { return slices.Contains(known, spelling) })
	switch {
	case spelling[0] == 'h' || spelling[0] == 'K':
		return templateErrorf("%s is a 12-hour clock, so numbers would repeat twice a day: use HH", quote.Short(spelling))
	case part < 0:
		return templateErrorf("%s is not a part of a time: %s, and letters of your own outside the braces", quote.Short(spelling), timeHint)
	case b.time[part].width > 0:
		return templateErrorf("it has the %s twice (MM is the month, mm the minute): %s", timeNames[part], timeHint)
	}
	// Parts that touch share one field in the canonical spelling.
	opening := "{time:"
	if slices.ContainsFunc(b.time[:], func(s span) bool { return s.width > 0 && s.end() == len(b.blank) }) {
		b.text, opening = strings.TrimSuffix(b.text, "}"), ""
	}
	b.time[part] = b.addDigits(opening+spelling+"}", len(spelling))
	return nil
}

func (b *builder) checkTime() error {
	for part, s := range b.time[:fraction] {
		if s.width == 0 {
			return templateErrorf("it has no %s (%s), so numbers would repeat: %s", timeNames[part], timeSpellings[part][0], timeHint)
		}
	}
	for part := month; part < timeParts; part++ {
		if s := b.time[part]; s.width > 0 && s.at < b.time[part-1].at {
			return templateErrorf("the %s comes before the %s, so numbers would not sort by time: %s", timeNames[part], timeNames[part-1], timeHint)
		}
	}
	return nil
}
