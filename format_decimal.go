package firn

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// Decimal text is handled eight digits at a time, one in each byte of a word,
// with the first digit in the lowest byte.
const (
	eachByte   = 0x0101010101010101
	asciiZeros = '0' * eachByte

	maxDecimalLen = 19 // digits in 2^63 - 1
)

// fourDigits holds the digits of every number below 10,000.
var fourDigits = func() (table [1e4]uint32) {
	for n := 1; n < len(table); n++ {
		table[n] = table[n/10]>>8 | uint32(n%10)<<24
	}
	return table
}()

// spreadDigits returns the eight digits of n, which is below 1e8.
func spreadDigits(n uint32) uint64 {
	high := n / 1e4
	return uint64(fourDigits[high]) | uint64(fourDigits[n-high*1e4])<<32
}

// gatherDigits undoes spreadDigits.
func gatherDigits(digits uint64) uint64 {
	twos := digits * (10<<8 + 1) >> 8 & 0x00ff_00ff_00ff_00ff
	fours := twos * (100<<16 + 1) >> 16 & 0x0000ffff_0000ffff
	return fours * (1e4<<32 + 1) >> 32
}

func appendDecimal(dst []byte, n uint64) []byte {
	if n < 1e8 {
		return strconv.AppendUint(dst, n, 10)
	}
	head, tailLen := n/1e8, 8
	low := spreadDigits(uint32(n - head*1e8))
	var middle uint64
	if n >= 1e16 {
		top := n / 1e16
		middle = spreadDigits(uint32(head - top*1e8))
		head, tailLen = top, 16
	}
	head = spreadDigits(uint32(head))
	zeroBits := bits.TrailingZeros64(head) & 56
	width := 8 - zeroBits/8 + tailLen

	dst = slices.Grow(dst, width)
	text := dst[len(dst) : len(dst)+width]
	// The tail overwrites what the head's word has to spare.
	binary.LittleEndian.PutUint64(text, head>>zeroBits|asciiZeros)
	if tailLen == 16 {
		binary.LittleEndian.PutUint64(text[width-16:], middle|asciiZeros)
	}
	binary.LittleEndian.PutUint64(text[width-8:], low|asciiZeros)
	return dst[:len(dst)+width]
}

func parseDecimal(text string) (ID, error) {
	if len(text) == 0 || len(text) > maxDecimalLen || text[0] == '0' && len(text) > 1 {
		return 0, newParseError(Decimal, text)
	}
	// 19 digits cannot overflow n. A byte that is no digit ends up above 9, so
	// it has its top bit set either already or once 0x76 is added.
	var n, invalid uint64
	rest := text
	for ; len(rest) >= 8; rest = rest[8:] {
		digits := binary.LittleEndian.Uint64([]byte(rest[:8])) ^ asciiZeros
		invalid |= digits | (digits + 0x76*eachByte)
		n = n*1e8 + gatherDigits(digits)
	}
	for i := range len(rest) {
		digit := uint64(rest[i] ^ '0')
		invalid |= digit | (digit + 0x76)
		n = n*10 + digit
	}
	if invalid&(0x80*eachByte) != 0 || n > math.MaxInt64 {
		return 0, newParseError(Decimal, text)
	}
	return ID(n), nil
}
