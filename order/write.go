package order

import (
	"fmt"
	"slices"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/named"
)

// Compose undoes [Template.Parse]. It rounds the time down to a tick, and needs
// a value for every fixed field and tag. It reserves nothing, so the result may
// equal a number that a generator issues.
func (t *Template) Compose(parts firn.Parts) (string, error) {
	if parts.Time.Before(t.newYear(firstYear)) || !parts.Time.Before(t.End()) {
		return "", fmt.Errorf("%w: the template writes the years %d to %d, and the time is %s",
			firn.ErrOutOfRange, firstYear, t.End().Year()-1, parts.Time.In(t.zone).Format(time.RFC3339))
	}
	if first, count := t.sequencesAt(parts.Time.Unix()); parts.Sequence < first || parts.Sequence >= first+count {
		return "", fmt.Errorf("%w: the sequence is %d: at %s, use %d to %d",
			firn.ErrOutOfRange, parts.Sequence, parts.Time.In(t.zone).Format(time.RFC3339), first, first+count-1)
	}
	if err := (named.Limit{Name: "worker", Max: t.worker.limit() - 1}).Check(parts.Worker); err != nil {
		return "", err
	}
	if err := named.Check("field", slices.Concat(t.fixed, t.tags), parts.Fields); err != nil {
		return "", err
	}
	number := []byte(t.blank)
	t.putFields(number, firn.FixedField, parts.Fields)
	t.putFields(number, firn.TagField, parts.Fields)
	check := t.putTime(number, parts.Time.UnixMilli())
	t.worker.put(number, parts.Worker)
	t.sequence.put(number, parts.Sequence)
	t.putCheck(number, check, t.head())
	return string(number), nil
}

// putFields writes the fields of one kind, from values that have been checked.
func (t *Template) putFields(number []byte, kind firn.FieldKind, values firn.Values) {
	for _, f := range t.fields {
		if f.Kind == kind {
			f.span().put(number, values[f.Name])
		}
	}
}

// head returns the length of what comes before the worker and the sequence.
func (t *Template) head() int { return min(t.worker.at, t.sequence.at) }

// putTime adds the time to a number that has its fixed fields and tags, and
// returns the check digit of its head.
func (t *Template) putTime(number []byte, unixMs int64) (check byte) {
	unix := unixMs / 1000
	wall := time.Unix(unix+t.offset(unix), 0).UTC()
	y, mo, d := wall.Date()
	h, mi, s := wall.Clock()
	for part, value := range [...]int{y, int(mo), d, h, mi, s, int(unixMs%1000) / int(t.tickMs)} {
		t.time[part].put(number, int64(value))
	}
	return damm(0, number[:t.head()])
}

// putCheck completes a number, given the check of its first so many bytes.
func (t *Template) putCheck(number []byte, check byte, done int) {
	if t.check.width > 0 {
		number[t.check.at] = '0' + damm(check, number[done:t.check.at])
	}
}
