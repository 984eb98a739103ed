package drill

import (
	"strings"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

func TestVerdict(t *testing.T) {
	for says, processes := range map[string][][]slot{
		"":             {{{10, 0}, {10, 0}, {20, 0}}, {{20, 1}, {30, 0}}},
		"1 duplicates": {{{10, 0}, {20, 0}}, {{20, 0}, {30, 0}}},
		"no ID":        {nil, nil},
		"no worker":    {{{10, 0}, {20, 0}}, {{10, 1}, {20, 1}}},
	} {
		var records []*record
		for _, slots := range processes {
			records = append(records, &record{slots: slots})
		}
		if err := tally(records).Err(); (err == nil) != (says == "") || err != nil && !strings.Contains(err.Error(), says) {
			t.Errorf("%v: got %v, want %q", processes, err, says)
		}
	}
}

func TestRecordReadInPieces(t *testing.T) {
	var r record
	for _, piece := range []string{`{"Slot":{"TickMs":10}}` + "\n" + `{"Fail`, `ed":true,"Call":5}`, "\n" + `{"Slot":`} {
		if err := r.read(strings.NewReader(piece)); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := tally([]*record{&r}), (Result{Processes: 1, Ticks: 1, FailedCalls: 1, LongestCall: 5}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
