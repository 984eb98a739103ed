package order

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/named"
	"github.com/firn-id/firn/internal/quote"
)

const (
	// maxNumberBytes is far more than a person would type, and lets buffers have one size.
	maxNumberBytes = 64
	// maxTemplateBytes keeps a store's header small, and messages readable.
	maxTemplateBytes = 256
	// maxDigits keeps a field's values in an int64.
	maxDigits = 18

	// needsEscape would have to be escaped in JSON, SQL or a page.
	needsEscape = "\"'`\\<>&"
	// startsFormula makes a spreadsheet evaluate a cell.
	startsFormula = "=+-@"
)

// ParseTemplate reads a template, whose numbers show the time in the zone with
// the given IANA name. Empty strings mean [DefaultTemplate] and UTC.
//
//	{time:yyyyMMddHHmmss}  with yy for yyyy, or S, SS or SSS after ss, if wanted
//	{worker:2}             the worker, in so many digits
//	{sequence:4}           the sequence
//	{tag.source:2}         a tag, given for each call
//	{region:1}             any other name: a fixed field, given at the start
//	{check}                a Damm check digit, after all other digits
//
// Other text is literal. The time may be split over several fields, and comes
// before the worker and the sequence. A template whose numbers could repeat or
// would not sort is refused. An error matches [ErrInvalidTemplate].
func ParseTemplate(text, zone string) (*Template, error) {
	location, err := loadZone(zone)
	if err != nil {
		return nil, err
	}
	if err := checkSize(text); err != nil {
		return nil, err
	}
	b := builder{Template: Template{zone: location}}
	if err := b.addAll(cmp.Or(strings.TrimSpace(text), DefaultTemplate)); err != nil {
		return nil, err
	}
	if err := cmp.Or(b.checkTime(), b.checkFields(), b.checkText(), checkSize(b.text)); err != nil {
		return nil, err
	}
	b.tickMs = 1000 / b.time[fraction].limit()
	return &b.Template, nil
}

func checkSize(text string) error {
	if len(text) > maxTemplateBytes {
		return templateErrorf("it takes %d bytes, and %d is the limit: use fewer fields or shorter names", len(text), maxTemplateBytes)
	}
	return nil
}

// builder makes a template from left to right.
type builder struct{ Template }

func (b *builder) addAll(text string) error {
	for text != "" {
		literal, rest, opened := strings.Cut(text, "{")
		if err := b.addLiteral(literal); err != nil || !opened {
			return err
		}
		field, rest, closed := strings.Cut(rest, "}")
		if !closed || strings.Contains(field, "{") {
			return templateErrorf("the brace at %s is not closed: end each field with }", quote.Short("{"+field))
		}
		if err := b.addField(field); err != nil {
			return err
		}
		text = rest
	}
	return nil
}

func (b *builder) addLiteral(text string) error {
	for _, r := range text {
		switch {
		case r == '}':
			return templateErrorf("a } closes no field: remove it, or start the field with {")
		case r == utf8.RuneError:
			return templateErrorf("it is not valid UTF-8: save it in that encoding")
		case !unicode.IsPrint(r) || strings.ContainsRune(needsEscape, r):
			return templateErrorf("%q would have to be escaped wherever a number goes: leave it out", r)
		}
	}
	b.text += text
	b.blank += text
	return nil
}

// addDigits returns the place of a new field that is spelt so.
func (b *builder) addDigits(spelling string, width int) span {
	s := span{len(b.blank), width}
	b.text += spelling
	b.blank += strings.Repeat("0", width)
	return s
}

func (b *builder) addField(field string) error {
	spelt, argument, hasArgument := strings.Cut(field, ":")
	spelt, argument = strings.ToLower(strings.TrimSpace(spelt)), strings.TrimSpace(argument)
	shown := quote.Short("{" + field + "}")
	switch spelt {
	case "time":
		return b.addTime(argument)
	case "check":
		if hasArgument && argument != "1" || b.check.width > 0 {
			return templateErrorf("field %s: a number has one check digit at most, written {check}", shown)
		}
		b.check = b.addDigits("{check}", 1)
		return nil
	}

	name, isTag := strings.CutPrefix(spelt, "tag.")
	digits, err := strconv.ParseUint(argument, 10, 8)
	switch {
	case !named.ValidName(name):
		return templateErrorf("field %s: %s", shown, named.NameRule)
	case err != nil || digits < 1 || digits > maxDigits:
		return templateErrorf("field %s: write {NAME:DIGITS} with 1 to %d digits, {time:PATTERN} or {check}", shown, maxDigits)
	case isTag && slices.Contains([]string{"time", "worker", "sequence", "check"}, name):
		return templateErrorf("a tag cannot be named %s: choose another name", name)
	case slices.ContainsFunc(b.fields, func(f Field) bool { return f.Name == name }):
		return templateErrorf("two fields are named %s: give each its own name", name)
	}
	s := b.addDigits(fmt.Sprintf("{%s:%d}", spelt, digits), int(digits))
	f := Field{Name: name, Digits: s.width, at: s.at}
	switch {
	case isTag:
		f.Kind, b.tags = firn.TagField, append(b.tags, f.limit())
	case name == "worker":
		f.Kind, b.worker = firn.WorkerField, s
	case name == "sequence":
		f.Kind, b.sequence = firn.SequenceField, s
	default:
		f.Kind, b.fixed = firn.FixedField, append(b.fixed, f.limit())
	}
	b.fields = append(b.fields, f)
	return nil
}

func (b *builder) checkFields() error {
	switch {
	case b.worker.width == 0:
		return templateErrorf("it has no worker, so two generators would give the same numbers: add {worker:2}")
	case b.sequence.width == 0:
		return templateErrorf("it has no sequence, so numbers from one tick would be the same: add {sequence:4}")
	case b.head() < max(b.time[second].at, b.time[fraction].at):
		return templateErrorf("numbers would not sort by time: put the worker and the sequence after all of it")
	case b.check.width > 0 && strings.ContainsFunc(b.blank[b.check.end():], isDigit):
		return templateErrorf("{check} covers only the digits before it: put it after the last one")
	}
	return nil
}

func (b *builder) checkText() error {
	switch {
	case len(b.blank) > maxNumberBytes:
		return templateErrorf("its numbers take %d bytes, and %d is the limit: use narrower fields or less text", len(b.blank), maxNumberBytes)
	case strings.IndexAny(b.blank, startsFormula) == 0:
		return templateErrorf("a spreadsheet would take a number that starts with %q for a formula: start with a letter", b.blank[0])
	}
	return nil
}
