package firn

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/firn-id/firn/internal/quote"
)

// Format is a way of writing an ID as text. All but Decimal have a fixed
// width, and sort bytewise in the order of their numbers.
type Format uint8

// The formats. Any other value behaves as Decimal.
const (
	Decimal Format = iota // up to 19 digits
	Base32                // 13 of Crockford's characters; reads either case, O as 0, and I and L as 1
	Base62                // 11 of 0-9, A-Z and a-z; case matters
	Hex                   // 16 of 0-9 and a-f; reads either case
)

// maxTextLen is the longest text of any format: a sign and 19 digits.
const maxTextLen = 20

var formatNames = [...]string{Decimal: "decimal", Base32: "base32", Base62: "base62", Hex: "hex"}

// ParseFormat returns the format named decimal, base32, base62 or hex.
func ParseFormat(name string) (Format, error) {
	for f, known := range formatNames {
		if strings.EqualFold(name, known) {
			return Format(f), nil
		}
	}
	return Decimal, fmt.Errorf("firn: unknown format %s: use one of %s", quote.Short(name), strings.Join(formatNames[:], ", "))
}

// String returns the name that [ParseFormat] reads.
func (f Format) String() string {
	if int(f) < len(formatNames) {
		return formatNames[f]
	}
	return "Format(" + strconv.Itoa(int(f)) + ")"
}

// Append appends id to dst, and allocates only if dst has no room.
// A negative ID gets a minus sign, which no format parses.
func (f Format) Append(dst []byte, id ID) []byte {
	n := uint64(id)
	if id < 0 {
		dst, n = append(dst, '-'), -n
	}
	switch f {
	case Base32:
		return appendBase32(dst, n)
	case Base62:
		return appendBase62(dst, n)
	case Hex:
		return appendHex(dst, n)
	default:
		return appendDecimal(dst, n)
	}
}

// Parse reads an ID in this format, with nothing before or after it.
// An error is a [*ParseError].
func (f Format) Parse(text string) (ID, error) {
	switch f {
	case Base32:
		return parseBase32(text)
	case Base62:
		return parseBase62(text)
	case Hex:
		return parseHex(text)
	default:
		return parseDecimal(text)
	}
}
