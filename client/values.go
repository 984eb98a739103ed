package client

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/firn-id/firn"
)

const (
	// minDigits is yyMMddHHmmss, which every template has.
	minDigits = 12
	// rememberedSizes of request cover those that Next makes most.
	rememberedSizes = 128
)

// source gets values from a fleet, and trusts no reply that it can find fault with.
type source[T value] struct {
	*fleet
	parse func(line string) (T, bool)

	// A proxy that replays POSTs does so by URL, and the count is in that.
	firstMu sync.Mutex
	first   [rememberedSizes]T // of the latest reply of each size
}

// fetch sets out to new values in increasing order, in as many requests as it takes.
func (s *source[T]) fetch(ctx context.Context, tags string, out []T) error {
	for rest := out; len(rest) > 0; {
		var got int
		err := s.try(ctx, false, func(srv *server, round int) error {
			return s.issue(ctx, srv, round, len(rest), tags, func(r reply, count int) error {
				got = count
				return s.read(r, rest[:count])
			})
		})
		if err != nil {
			return err
		}
		if rest = rest[got:]; len(rest) == 0 && got < len(out) {
			return sortDistinct(out) // the parts may be from several servers
		}
	}
	return nil
}

// read sets out to the lines of a reply, which must be exactly as many.
func (s *source[T]) read(r reply, out []T) error {
	if !strings.HasPrefix(r.contentType, "text/plain") {
		return badReplyf("it is not plain text")
	}
	text, width := string(r.body), 0
	for i := range out {
		line, rest, whole := strings.Cut(text, "\n")
		if !whole {
			return badReplyf("it has %d of the %d values asked for", i, len(out))
		}
		var ok bool
		if out[i], ok = s.parse(line); !ok || (s.kind == kindOrders && i > 0 && len(line) != width) {
			return badReplyf("line %d is malformed", i+1)
		}
		text, width = rest, len(line)
	}
	if text != "" {
		return badReplyf("it has more than the %d values asked for", len(out))
	}
	if err := sortDistinct(out); err != nil {
		return err
	}
	s.firstMu.Lock()
	defer s.firstMu.Unlock()
	first := &s.first[len(out)%rememberedSizes]
	if *first == out[0] {
		return badReplyf("it repeats an earlier one: let nothing on the way cache a POST")
	}
	*first = out[0]
	return nil
}

func sortDistinct[T value](values []T) error {
	if !increasing(values) {
		if slices.Sort(values); !increasing(values) {
			return badReplyf("a value occurs twice")
		}
	}
	return nil
}

func increasing[T value](values []T) bool {
	for i := 1; i < len(values); i++ {
		if values[i] <= values[i-1] {
			return false
		}
	}
	return true
}

func parseID(line string) (firn.ID, bool) {
	id, err := firn.Parse(line)
	return id, err == nil && id > 0
}

// parseNumber copies the line, so that a number which is kept holds on to no reply.
func parseNumber(line string) (string, bool) {
	digits := 0
	for _, b := range []byte(line) {
		if isControl(rune(b)) {
			return "", false
		}
		if '0' <= b && b <= '9' {
			digits++
		}
	}
	return strings.Clone(line), digits >= minDigits
}
