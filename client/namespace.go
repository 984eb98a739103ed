package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/firn-id/firn"
)

// The kinds of namespace, as the server names them.
const (
	kindIDs    = "ids"
	kindOrders = "orders"
)

const (
	// maxCount is the most that any server issues at once.
	maxCount = 100_000
	// longestPart keeps a request far from the server's limit of 30 s, even if it
	// has one worker and other callers.
	longestPart = 5 * time.Second
)

// namespace is an entry of GET /v1/namespaces.
type namespace struct {
	Name, Kind string
	shape
	Fields   []field
	MaxCount int `json:"max_count"`
}

// shape is how values are written. Servers that differ in it share no ID space.
type shape struct {
	Spec, Epoch, Template, Zone string
	TickMs                      int64 `json:"tick_ms"`
}

func (s shape) String() string {
	return fmt.Sprintf("%s (%s, ticks of %d ms)", cmp.Or(s.Template, s.Spec), cmp.Or(s.Zone, s.Epoch), s.TickMs)
}

type field struct {
	Name, Kind string
	Max        int64  `json:"max,string"`
	Default    *int64 `json:"value,string"`
}

// findNamespace reads a server's list, and returns the entry that the client is for.
func (p *protocol) findNamespace(body []byte) (*namespace, error) {
	var list struct{ Namespaces []*namespace }
	if json.Unmarshal(body, &list) != nil || len(list.Namespaces) == 0 || slices.Contains(list.Namespaces, nil) {
		return nil, badReplyf("it is no list of namespaces: check that this is a firn server")
	}
	var names []string
	for _, n := range list.Namespaces {
		switch {
		case n.Name != p.namespace:
			names = append(names, n.Name)
		case n.MaxCount < 1 || n.TickMs < 1 || (n.Kind != kindIDs && n.Kind != kindOrders):
			return nil, badReplyf("it describes the namespace wrongly")
		case n.Kind == p.kind:
			return n, nil
		case n.Kind == kindOrders:
			return nil, fmt.Errorf("%w: %q has order numbers: use DialOrders", ErrWrongKind, n.Name)
		default:
			return nil, fmt.Errorf("%w: %q has IDs: use Dial", ErrWrongKind, n.Name)
		}
	}
	return nil, fmt.Errorf("%w %q: the server has %s", ErrUnknownNamespace, p.namespace, p.quotable(strings.Join(names, ", ")))
}

// countIn returns how many values one worker issues in d, within the limits of a request.
func (n *namespace) countIn(d time.Duration) int {
	count := int64(maxCount)
	for _, f := range n.Fields {
		if f.Kind == firn.SequenceField.String() {
			count = min(count, (min(f.Max, maxCount)+1)*d.Milliseconds()/n.TickMs)
		}
	}
	return max(1, min(int(count), n.MaxCount))
}

// checkTags spares each call an error that is certain. The server checks again.
func (n *namespace) checkTags(tags firn.Values) error {
	isTag := func(f field) bool { return f.Kind == firn.TagField.String() }
	for name := range tags {
		if !slices.ContainsFunc(n.Fields, func(f field) bool { return isTag(f) && f.Name == name }) {
			return fmt.Errorf("%w: namespace %q has no tag %q: leave it out", firn.ErrWrongFields, n.Name, name)
		}
	}
	for _, f := range n.Fields {
		switch value, given := tags[f.Name]; {
		case given && (value < 0 || value > f.Max):
			return &firn.RangeError{Field: f.Name, Value: value, Max: f.Max}
		case !given && isTag(f) && f.Default == nil:
			return fmt.Errorf("%w: tag %q has no value: give it one from 0 to %d", firn.ErrWrongFields, f.Name, f.Max)
		}
	}
	return nil
}
