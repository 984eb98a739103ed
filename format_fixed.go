package firn

import (
	"math"
	"slices"
	"strings"
)

// Each alphabet is in byte order, which is what makes its text sortable.
const (
	base32Alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	base62Alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	hexAlphabet    = "0123456789abcdef"

	base32Len = 13
	base62Len = 11
	hexLen    = 16
)

// digitTable gives a byte's value, or notDigit.
type digitTable [256]int64

// notDigit is so far below zero that any group of four digits that has it is
// negative, and not so far that the group overflows. Parsers thus test for
// bad characters once, not once a byte.
const notDigit = -1 << 32

var (
	base32Digits = newDigitTable(base32Alphabet, strings.ToLower(base32Alphabet), "OI", "oi", "0L", "0l")
	base62Digits = newDigitTable(base62Alphabet)
	hexDigits    = newDigitTable(hexAlphabet, strings.ToUpper(hexAlphabet))
)

// newDigitTable gives each character the value of its place in its alphabet.
func newDigitTable(alphabets ...string) (table digitTable) {
	for i := range table {
		table[i] = notDigit
	}
	for _, alphabet := range alphabets {
		for value := range len(alphabet) {
			table[alphabet[value]] = int64(value)
		}
	}
	return table
}

// four returns the value of the first four digits of text. It is inlined, so
// the multiplications are by constants.
func (t *digitTable) four(text string, base int64) int64 {
	return (t[text[0]]*base+t[text[1]])*(base*base) + t[text[2]]*base + t[text[3]]
}

func parseBase32(text string) (ID, error) {
	if len(text) == base32Len {
		t := &base32Digits
		top, a, b, c := t[text[0]], t.four(text[1:5], 32), t.four(text[5:9], 32), t.four(text[9:13], 32)
		if top|a|b|c >= 0 && top < 8 {
			return ID(top<<60 | a<<40 | b<<20 | c), nil
		}
	}
	return 0, newParseError(Base32, text)
}

func parseBase62(text string) (ID, error) {
	const group = 62 * 62 * 62 * 62
	if len(text) == base62Len {
		t := &base62Digits
		top, a, b := (t[text[0]]*62+t[text[1]])*62+t[text[2]], t.four(text[3:7], 62), t.four(text[7:11], 62)
		// With top in range, a sum past 2^63 - 1 wraps once, to a negative number.
		n := top*(group*group) + a*group + b
		if top|a|b|n >= 0 && top <= math.MaxInt64/(group*group) {
			return ID(n), nil
		}
	}
	return 0, newParseError(Base62, text)
}

func parseHex(text string) (ID, error) {
	if len(text) == hexLen {
		t := &hexDigits
		a, b, c, d := t.four(text[0:4], 16), t.four(text[4:8], 16), t.four(text[8:12], 16), t.four(text[12:16], 16)
		n := a<<48 | b<<32 | c<<16 | d
		if a|b|c|d|n >= 0 {
			return ID(n), nil
		}
	}
	return 0, newParseError(Hex, text)
}

func appendBase32(dst []byte, n uint64) []byte {
	const a = base32Alphabet
	return append(dst, a[n>>60],
		a[n>>55&31], a[n>>50&31], a[n>>45&31], a[n>>40&31],
		a[n>>35&31], a[n>>30&31], a[n>>25&31], a[n>>20&31],
		a[n>>15&31], a[n>>10&31], a[n>>5&31], a[n&31])
}

func appendBase62(dst []byte, n uint64) []byte {
	const a, half = base62Alphabet, 62 * 62 * 62 * 62 * 62
	dst = slices.Grow(dst, base62Len)[:len(dst)+base62Len]
	text := (*[base62Len]byte)(dst[len(dst)-base62Len:])
	// Two short chains of division run side by side.
	high, low := uint32(n/half%half), uint32(n%half)
	text[0] = a[n/(half*half)]
	for i := 5; i > 0; i-- {
		text[i], text[i+5] = a[high%62], a[low%62]
		high, low = high/62, low/62
	}
	return dst
}

func appendHex(dst []byte, n uint64) []byte {
	const a = hexAlphabet
	return append(dst,
		a[n>>60], a[n>>56&15], a[n>>52&15], a[n>>48&15],
		a[n>>44&15], a[n>>40&15], a[n>>36&15], a[n>>32&15],
		a[n>>28&15], a[n>>24&15], a[n>>20&15], a[n>>16&15],
		a[n>>12&15], a[n>>8&15], a[n>>4&15], a[n&15])
}
