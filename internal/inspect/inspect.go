// Package inspect renders decoded IDs, the same for the command and the servers.
package inspect

import (
	"strconv"
	"time"

	"github.com/firn-id/firn"
)

// timeFormat is RFC 3339 with a fixed width, so that lines align.
const timeFormat = "2006-01-02T15:04:05.000Z07:00"

// Renderer describes the IDs of one layout. It is safe for concurrent use.
type Renderer struct {
	layout firn.Layout
	fields []firn.Field // all but time, from the top bit down
	zone   *time.Location
}

// New returns a Renderer that shows times in zone.
func New(layout firn.Layout, zone *time.Location) *Renderer {
	return &Renderer{layout: layout, fields: layout.Fields()[1:], zone: zone}
}

// AppendJSON appends one object, with no newline. On an error it appends nothing.
// Layouts' and fields' names never have a character that JSON escapes.
func (r *Renderer) AppendJSON(dst []byte, id firn.ID) ([]byte, error) {
	parts, err := r.layout.Decode(id)
	if err != nil {
		return dst, err
	}
	dst = firn.Decimal.Append(append(dst, `{"id":"`...), id)
	dst = append(append(dst, `","layout":"`...), r.layout.Name()...)
	dst = parts.Time.In(r.zone).AppendFormat(append(dst, `","time":"`...), timeFormat)
	dst = strconv.AppendInt(append(dst, `","unix_ms":`...), parts.Time.UnixMilli(), 10)
	dst = append(dst, `,"fields":{`...)
	for i, f := range r.fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(dst, '"'), f.Name...)
		dst = strconv.AppendInt(append(dst, `":`...), value(parts, f), 10)
	}
	return append(dst, "}}"...), nil
}

// AppendText appends the ID and then NAME=VALUE pairs, with no newline.
// On an error it appends nothing.
func (r *Renderer) AppendText(dst []byte, id firn.ID) ([]byte, error) {
	parts, err := r.layout.Decode(id)
	if err != nil {
		return dst, err
	}
	dst = firn.Decimal.Append(dst, id)
	dst = append(append(dst, " layout="...), r.layout.Name()...)
	dst = parts.Time.In(r.zone).AppendFormat(append(dst, " time="...), timeFormat)
	for _, f := range r.fields {
		dst = append(append(dst, ' '), f.Name...)
		dst = strconv.AppendInt(append(dst, '='), value(parts, f), 10)
	}
	return dst, nil
}

func value(parts firn.Parts, f firn.Field) int64 {
	switch f.Kind {
	case firn.WorkerField:
		return parts.Worker
	case firn.SequenceField:
		return parts.Sequence
	default:
		return parts.Fields[f.Name]
	}
}
