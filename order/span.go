package order

// span is the place of a field's digits in a number, in bytes.
type span struct{ at, width int }

func (s span) end() int { return s.at + s.width }

// limit returns how many values the span holds.
func (s span) limit() int64 {
	limit := int64(1)
	for range s.width {
		limit *= 10
	}
	return limit
}

// put writes the last digits of a value that is not negative.
func (s span) put(number []byte, value int64) {
	digits, rest := number[s.at:s.end()], uint64(value)
	for i := len(digits); i > 0; i-- {
		digits[i-1] = '0' + byte(rest%10)
		rest /= 10
	}
}

func (s span) get(number []byte) (value int64) {
	for _, c := range number[s.at:s.end()] {
		value = 10*value + int64(c-'0')
	}
	return value
}

func isDigit[T byte | rune](c T) bool { return '0' <= c && c <= '9' }
