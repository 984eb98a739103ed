package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/bwmarrin/snowflake"

	"github.com/firn-id/firn"
)

// peerFormat is one of bwmarrin/snowflake's text forms. Its loops are written
// out, so that its small functions are inlined as they are for its users.
type peerFormat struct {
	name   string
	format func(snowflake.ID) string
	parse  func(texts []string, bytes [][]byte) snowflake.ID
}

var (
	peerDecimal = peerFormat{"bwmarrin", snowflake.ID.String, func(texts []string, _ [][]byte) (sum snowflake.ID) {
		for _, text := range texts {
			id, _ := snowflake.ParseString(text)
			sum += id
		}
		return sum
	}}
	peerBase32 = peerFormat{"bwmarrin's base32", snowflake.ID.Base32, func(_ []string, texts [][]byte) (sum snowflake.ID) {
		for _, text := range texts {
			id, _ := snowflake.ParseBase32(text)
			sum += id
		}
		return sum
	}}
	peerBase58 = peerFormat{"bwmarrin's base58", snowflake.ID.Base58, func(_ []string, texts [][]byte) (sum snowflake.ID) {
		for _, text := range texts {
			id, _ := snowflake.ParseBase58(text)
			sum += id
		}
		return sum
	}}
)

func textSuite(r *run) {
	// IDs of 19 digits, as Snowflakes have had since 2018.
	random, ids := rand.New(rand.NewPCG(1, 2)), make([]firn.ID, chunk)
	for i := range ids {
		ids[i] = firn.ID(1e18 + random.Int64N(8e18))
	}
	r.textRace(ids, firn.Decimal, peerDecimal)
	r.textRace(ids, firn.Base32, peerBase32)
	r.textRace(ids, firn.Base62, peerBase58)
	r.textRace(ids, firn.Hex, peerBase32)
}

func (r *run) textRace(ids []firn.ID, format firn.Format, peer peerFormat) {
	var texts, peerTexts []string
	var peerBytes [][]byte
	var want firn.ID
	for _, id := range ids {
		text := peer.format(snowflake.ID(id))
		texts, peerTexts, peerBytes = append(texts, string(format.Append(nil, id))), append(peerTexts, text), append(peerBytes, []byte(text))
		want += id
	}
	buf := make([]byte, 0, 64)
	appendAll := func() {
		for _, id := range ids {
			buf = format.Append(buf[:0], id)
		}
	}
	parseAll := func() {
		var sum firn.ID
		for _, text := range texts {
			id, _ := format.Parse(text)
			sum += id
		}
		if sum != want {
			r.Errorf("%v: parsing does not undo appending", format)
		}
	}
	appends, parses := r.computing("firn", chunk, appendAll), r.computing("firn", chunk, parseAll)
	peerAppends := r.computing(peer.name, chunk, func() {
		for _, id := range ids {
			peer.format(snowflake.ID(id))
		}
	})
	peerParses := r.computing(peer.name, chunk, func() { runtime.KeepAlive(peer.parse(peerTexts, peerBytes)) })
	r.race(appends, peerAppends, parses, peerParses)

	r.faster(fmt.Sprintf("`Append`, %v", format), appends, peerAppends, 1)
	r.faster(fmt.Sprintf("`Parse`, %v", format), parses, peerParses, 1)
	allocs := testing.AllocsPerRun(10, func() { appendAll(); parseAll() })
	r.report(fmt.Sprintf("Allocations in 1,000 of each, %v", format), fmt.Sprint(allocs), "0", allocs == 0)
}
