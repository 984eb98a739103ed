package firn

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
)

// ID is a unique, time-ordered number. A valid ID is never negative: a
// negative one prints with its sign, and is an error to marshal or store.
type ID int64

// Parse reads a decimal ID: digits only, with no sign, space or leading zero.
// An error is a [*ParseError].
func Parse(text string) (ID, error) { return Decimal.Parse(text) }

// String returns the ID in decimal.
func (id ID) String() string {
	var buf [maxTextLen]byte
	return string(Decimal.Append(buf[:0], id))
}

// Format implements [fmt.Formatter], so that %x prints the number in
// hexadecimal rather than the bytes of its decimal text.
func (id ID) Format(state fmt.State, verb rune) {
	if verb == 's' || verb == 'q' {
		fmt.Fprintf(state, fmt.FormatString(state, verb), id.String())
		return
	}
	fmt.Fprintf(state, fmt.FormatString(state, verb), int64(id))
}

// LogValue logs the ID as a string, since readers of JSON logs round large numbers.
func (id ID) LogValue() slog.Value { return slog.StringValue(id.String()) }

// AppendText appends the ID in decimal.
func (id ID) AppendText(dst []byte) ([]byte, error) {
	if err := id.validate(); err != nil {
		return dst, err
	}
	return Decimal.Append(dst, id), nil
}

// MarshalText returns the ID in decimal. JSON thus has it as a string, which
// JavaScript does not round as it does numbers above 2^53.
func (id ID) MarshalText() ([]byte, error) { return id.AppendText(nil) }

// UnmarshalText reads an ID as [Parse] does. On an error, id keeps its value.
func (id *ID) UnmarshalText(text []byte) error { return id.set(string(text)) }

// UnmarshalJSON reads a string or a whole number. A null changes nothing.
func (id *ID) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	if len(data) < 2 || data[0] != '"' || data[len(data)-1] != '"' {
		return id.UnmarshalText(data)
	}
	if bytes.IndexByte(data, '\\') >= 0 {
		var text string
		if json.Unmarshal(data, &text) == nil {
			return id.set(text)
		}
	}
	return id.UnmarshalText(data[1 : len(data)-1])
}

// Value implements [driver.Valuer]: an ID is stored as a BIGINT.
func (id ID) Value() (driver.Value, error) {
	if err := id.validate(); err != nil {
		return nil, err
	}
	return int64(id), nil
}

// Scan implements sql.Scanner for integer and decimal text columns.
// Use sql.Null[firn.ID] for a column that can be NULL.
func (id *ID) Scan(src any) error {
	switch src := src.(type) {
	case int64:
		if err := ID(src).validate(); err != nil {
			return err
		}
		*id = ID(src)
		return nil
	case uint64:
		return id.set(strconv.FormatUint(src, 10))
	case string:
		return id.set(src)
	case []byte:
		return id.UnmarshalText(src)
	case nil:
		return fmt.Errorf("%w: the column is NULL; scan it into sql.Null[firn.ID]", ErrInvalidID)
	default:
		return fmt.Errorf("%w: a %T cannot hold an ID exactly; use a BIGINT column", ErrInvalidID, src)
	}
}

func (id *ID) set(text string) error {
	parsed, err := Parse(text)
	if err == nil {
		*id = parsed
	}
	return err
}

func (id ID) validate() error {
	if id < 0 {
		return newParseError(Decimal, id.String())
	}
	return nil
}
