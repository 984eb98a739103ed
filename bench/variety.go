package main

import "testing"

// varietySuite times each feature through each interface. It has no targets: it
// shows what a feature costs over the plain case.
func varietySuite(r *run) {
	r.turn = r.turn * 2 / 5 // it has many contenders
	for _, part := range []struct {
		name    string
		measure func(*run)
	}{
		{"layouts", (*run).layoutVariety},
		{"library", (*run).libraryVariety},
		{"command", (*run).commandVariety},
		{"server", (*run).serverVariety},
		{"namespaces", (*run).namespaceVariety},
	} {
		r.Run(part.name, func(t *testing.T) { // so that its servers stop before the next part
			sub := &run{T: t, settings: r.settings}
			part.measure(sub)
			r.tables = append(r.tables, sub.tables...)
		})
	}
}

// compare races groups of contenders, and sets each against the first of its group.
// cpu heads the column of processor time.
func (r *run) compare(subject, cpu string, groups ...[]*contender) {
	header := []string{subject, "Time a value", "Against plain", cpu, "Against plain"}
	for _, group := range groups {
		r.race(group...)
		plain := group[0]
		r.row(header, "**"+plain.name+"**", nanos(plain.ns), "plain", nanos(plain.cpu), "plain")
		for _, c := range group[1:] {
			r.row(header, c.name, nanos(c.ns), figure(c.ns/plain.ns)+"x", nanos(c.cpu), figure(c.cpu/plain.cpu)+"x")
		}
	}
}

// named renames a contender.
func named(name string, c *contender) *contender {
	c.name = name
	return c
}
