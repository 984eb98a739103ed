package main

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
)

// idDigits is the length of every ID here, which lets replies be read by stride.
const idDigits = 19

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

// addDecimals notes count IDs, of which one starts every stride bytes of text.
func (l *ledger) addDecimals(text []byte, stride, count int) error {
	if len(text) < (count-1)*stride+idDigits {
		return fmt.Errorf("the reply is too short: %.100q", text)
	}
	const zeros, highBits = 0x3030303030303030, 0xf0f0f0f0f0f0f0f0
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
	for i := 1; i < len(l.runs); i++ {
		if l.runs[i].first < l.runs[i-1].end {
			return fmt.Errorf("the ID %d came twice", l.runs[i].first)
		}
	}
	return nil
}
