package main

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/firn-id/firn"
)

// idDigits is the length of every ID here, which lets replies be read by stride.
const idDigits = 19

// A word of eight digits has zeros in its highBits.
const zeros, highBits = 0x3030303030303030, 0xf0f0f0f0f0f0f0f0

// ledger notes IDs as runs of neighbours, so that checking tens of millions a
// second takes little from the server beside it.
type ledger struct {
	runs  []idRun
	count int
}

type idRun struct{ first, end int64 }

func (l *ledger) add(id int64) {
	l.count++
	if n := len(l.runs); n > 0 && l.runs[n-1].end == id {
		l.runs[n-1].end++
	} else {
		l.runs = append(l.runs, idRun{id, id + 1})
	}
}

func (l *ledger) addIDs(ids []firn.ID) error {
	for _, id := range ids {
		l.add(int64(id))
	}
	return nil
}

func (l *ledger) addOrders(numbers []string) error {
	for _, number := range numbers {
		if err := l.addTexts(orderSpelling, []byte(number), 0, 1); err != nil {
			return err
		}
	}
	return nil
}

// A spelling is how values are written. The zero one is IDs in decimal.
type spelling struct {
	format string // its name in a request, if it has one
	size   int
	read   func(text []byte) (firn.ID, error)
}

func (s spelling) width() int { return cmp.Or(s.size, idDigits) }

func spellingOf(format firn.Format) spelling {
	return spelling{format.String(), len(format.Append(nil, 0)), func(text []byte) (firn.ID, error) { return format.Parse(string(text)) }}
}

// orderSpelling tells numbers of [wideTemplate] apart by time of day, worker and sequence.
var orderSpelling = spelling{size: len("N20270102150405WWSSSSSSSSC"), read: func(text []byte) (firn.ID, error) {
	high, low := binary.LittleEndian.Uint64(text[len("N20270102"):]), binary.LittleEndian.Uint64(text[len("N20270102150405WW"):])
	if text[0] != 'N' || high&highBits != zeros || low&highBits != zeros {
		return 0, fmt.Errorf("%q is not an order number", string(text))
	}
	return firn.ID(eightDigits(high)*1e8 + eightDigits(low)), nil
}}

// addTexts is [ledger.addDecimals] for any spelling.
func (l *ledger) addTexts(s spelling, text []byte, stride, count int) error {
	if s.read == nil {
		return l.addDecimals(text, stride, count)
	}
	if len(text) < (count-1)*stride+s.size {
		return fmt.Errorf("the reply is too short: %.100q", text)
	}
	for i := range count {
		id, err := s.read(text[i*stride:][:s.size])
		if err != nil {
			return err
		}
		l.add(int64(id))
	}
	return nil
}

// addDecimals notes count IDs, of which one starts every stride bytes of text.
func (l *ledger) addDecimals(text []byte, stride, count int) error {
	if len(text) < (count-1)*stride+idDigits {
		return fmt.Errorf("the reply is too short: %.100q", text)
	}
	var lastTop, lastMiddle, base uint64
	for i := range count {
		id := text[i*stride:][:idDigits]
		top, middle, low := binary.LittleEndian.Uint64(id), binary.LittleEndian.Uint64(id[3:]), binary.LittleEndian.Uint64(id[11:])
		if top&highBits != zeros || middle&highBits != zeros || low&highBits != zeros {
			return fmt.Errorf("%q is not an ID", id)
		}
		if top != lastTop || middle != lastMiddle {
			lastTop, lastMiddle, base = top, middle, (eightDigits(top)/1e5*1e8+eightDigits(middle))*1e8
		}
		l.add(int64(base + eightDigits(low)))
	}
	return nil
}

// eightDigits joins the digits of a word in pairs, then fours, then all.
func eightDigits(word uint64) uint64 {
	word &= 0x0f0f0f0f0f0f0f0f
	word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
	word = (word*100 + word>>16) & 0x0000ffff0000ffff
	return (word*10000 + word>>32) & 0xffffffff
}

// merge adds the IDs of others, and fails if any is there twice.
func (l *ledger) merge(others []*ledger) error {
	for _, other := range others {
		l.runs = append(l.runs, other.runs...)
	}
	slices.SortFunc(l.runs, func(a, b idRun) int { return cmp.Compare(a.first, b.first) })
	joined := l.runs[:0]
	for _, run := range l.runs {
		switch n := len(joined); {
		case n == 0 || joined[n-1].end < run.first:
			joined = append(joined, run)
		case joined[n-1].end == run.first:
			joined[n-1].end = run.end
		default:
			return fmt.Errorf("the ID %d came twice", run.first)
		}
	}
	l.runs = joined
	return nil
}
