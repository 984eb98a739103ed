package lease

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Range is the workers from First to Last, both included.
type Range struct{ First, Last int64 }

// Set is a set of workers, as ascending ranges with gaps between them.
type Set []Range

// ParseSet reads a list such as "0-15,32" of workers below limit. The empty
// text is the empty set.
func ParseSet(text string, limit int64) (Set, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var ranges []Range
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(strings.TrimSpace(from), 10, 63)
		last, err2 := strconv.ParseUint(strings.TrimSpace(to), 10, 63)
		if err1 != nil || err2 != nil || first > last || int64(last) >= limit {
			return nil, fmt.Errorf("%.40q is not a worker from 0 to %d, or a range of them such as 0-%[2]d", item, limit-1)
		}
		ranges = append(ranges, Range{int64(first), int64(last)})
	}
	return NewSet(ranges), nil
}

// NewSet returns the union of ranges, which it reorders.
func NewSet(ranges []Range) Set {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	var set Set
	for _, r := range ranges {
		if last := len(set) - 1; last >= 0 && r.First-1 <= set[last].Last {
			set[last].Last = max(set[last].Last, r.Last)
		} else {
			set = append(set, r)
		}
	}
	return set
}

// String returns the one spelling of the set that [ParseSet] reads back.
func (s Set) String() string {
	items := make([]string, len(s))
	for i, r := range s {
		items[i] = strconv.FormatInt(r.First, 10)
		if r.Last > r.First {
			items[i] += "-" + strconv.FormatInt(r.Last, 10)
		}
	}
	return strings.Join(items, ",")
}

// Contains reports whether the worker is in the set.
func (s Set) Contains(worker int64) bool {
	_, found := s.find(worker)
	return found
}

func (s Set) find(worker int64) (Range, bool) {
	i, _ := slices.BinarySearchFunc(s, worker, func(r Range, w int64) int { return cmp.Compare(r.Last, w) })
	if i == len(s) || s[i].First > worker {
		return Range{}, false
	}
	return s[i], true
}

// maxPool bounds a node's search, and so the size of a table.
const maxPool = 4096

// Pool returns the workers that a node may claim: the first of those in s that
// are not excluded.
func (s Set) Pool(excluded Set) []int64 {
	var pool []int64
	for _, r := range s {
		for w := r.First; w <= r.Last && len(pool) < maxPool; w++ {
			if skip, found := excluded.find(w); found {
				w = skip.Last
			} else {
				pool = append(pool, w)
			}
		}
	}
	return pool
}
