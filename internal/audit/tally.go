package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/firn-id/firn/internal/engine/lease"
)

// denseWorkers are counted in a slice, which is quicker than a map. Few layouts have more.
const denseWorkers = 1 << 16

// tally counts IDs by worker.
type tally struct {
	dense  []int64
	sparse map[int64]int64
}

func (t *tally) add(worker int64) {
	if t.dense == nil {
		t.dense, t.sparse = make([]int64, denseWorkers), map[int64]int64{}
	}
	if worker < denseWorkers {
		t.dense[worker]++
	} else {
		t.sparse[worker]++
	}
}

// all returns the workers that have IDs, in order.
func (t *tally) all() (all []Worker) {
	for worker, count := range t.dense {
		if count > 0 {
			all = append(all, Worker{int64(worker), count})
		}
	}
	for _, worker := range slices.Sorted(maps.Keys(t.sparse)) {
		all = append(all, Worker{worker, t.sparse[worker]})
	}
	return all
}

func (t *tally) summary() Workers {
	all := t.all()
	slices.SortStableFunc(all, func(a, b Worker) int { return cmp.Compare(b.IDs, a.IDs) })
	return Workers{Count: int64(len(all)), Busiest: append([]Worker{}, all[:min(len(all), maxExamples)]...)}
}

func (t *tally) set() lease.Set {
	var ranges []lease.Range
	for _, w := range t.all() {
		ranges = append(ranges, lease.Range{First: w.Worker, Last: w.Worker})
	}
	return lease.NewSet(ranges)
}
