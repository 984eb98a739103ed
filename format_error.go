package firn

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/firn-id/firn/internal/quote"
)

// ErrInvalidID is matched by the error for text or a number that is not an ID.
var ErrInvalidID = errors.New("firn: invalid ID")

// ParseError reports text that is not an ID. It matches [ErrInvalidID].
type ParseError struct {
	Text   string // the whole input; the message shows only the start of a long one
	Format Format // the format that was expected
	Reason string // the cause, and the remedy if one is known
}

func (e *ParseError) Error() string {
	return fmt.Sprintf("%v %s: %s", ErrInvalidID, quote.Short(e.Text), e.Reason)
}

// Unwrap returns [ErrInvalidID].
func (e *ParseError) Unwrap() error { return ErrInvalidID }

// newParseError works out why a parser refused text, which keeps that work off
// the parsers' fast path. The copy lets callers keep their text on the stack.
func newParseError(f Format, text string) error {
	own := strings.Clone(text)
	return &ParseError{Text: own, Format: f, Reason: whyInvalid(f, own)}
}

func whyInvalid(f Format, text string) string {
	var digits *digitTable
	var width int
	switch f {
	case Base32:
		digits, width = &base32Digits, base32Len
	case Base62:
		digits, width = &base62Digits, base62Len
	case Hex:
		digits, width = &hexDigits, hexLen
	}
	bad := strings.IndexFunc(text, func(r rune) bool {
		if digits == nil {
			return r < '0' || r > '9'
		}
		return r >= utf8.RuneSelf || digits[r] == notDigit
	})
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(text), "e")
	switch {
	case text == "":
		return "it is empty"
	case text[0] == '-' && len(text) > 1:
		return "an ID is never negative"
	case bad >= 0 && scientific && isFraction(mantissa) && isDigits(strings.TrimPrefix(exponent, "+")):
		return "a spreadsheet or a floating-point number has rounded it, and the lost digits cannot be recovered; export IDs as text"
	case bad >= 0 && isFraction(text):
		return "an ID is a whole number, with no decimal point or separator; export IDs as text"
	case bad >= 0:
		_, size := utf8.DecodeRuneInString(text[bad:])
		return fmt.Sprintf("%q at position %d is not a %v digit", text[bad:bad+size], bad+1, f)
	case digits != nil && len(text) != width:
		return fmt.Sprintf("a %v ID has %d characters, not %d", f, width, len(text))
	case digits == nil && text[0] == '0':
		return "a decimal ID has no leading zeros; remove them, or check the format"
	default:
		return fmt.Sprintf("it is above the largest ID, %s", f.Append(nil, math.MaxInt64))
	}
}

func isDigits(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}

// isFraction reports whether text is digits with any points or commas after the first.
func isFraction(text string) bool {
	return text != "" && isDigits(text[:1]) && strings.Trim(text, "0123456789.,") == ""
}
