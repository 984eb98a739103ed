package httpapi

import (
	"bytes"
	"context"

	"github.com/munnerz/goautoneg"
	"github.com/valyala/fasthttp"

	"github.com/firn-id/firn/internal/server"
)

const (
	jsonType = "application/json"
	textType = "text/plain; charset=utf-8"

	// usualTags fit on the stack.
	usualTags = 4
)

// framing is how a reply writes its values.
type framing struct{ contentType, open, separator, close string }

var (
	oneAsJSON  = framing{jsonType, `{"id":"`, "", `"}` + "\n"}
	manyAsJSON = framing{jsonType, `{"ids":["`, `","`, `"]}` + "\n"}
	asLines    = framing{textType, "", "\n", "\n"}
)

// batchKey is the user value that holds a request's batch. fasthttp closes it
// once the reply is written, or has failed.
type batchKey struct{}

func (f *front) id(ctx *fasthttp.RequestCtx, q query) error {
	q.count = 1
	return issue(ctx, q, &oneAsJSON)
}

func (f *front) ids(ctx *fasthttp.RequestCtx, q query) error {
	if q.given&countParam == 0 {
		return server.BadRequest.Errorf("count is missing: add ?count=N, from 1 to %d", q.namespace.Info().MaxCount)
	}
	return issue(ctx, q, &manyAsJSON)
}

func issue(ctx *fasthttp.RequestCtx, q query, frame *framing) error {
	tags, err := q.appendTags(make([]server.Tag, 0, usualTags), ctx.QueryArgs())
	if err != nil {
		return err
	}
	// Not ctx, which ends as soon as a drain begins.
	batch, err := q.namespace.Issue(context.Background(), q.count, tags)
	if err != nil {
		return err
	}
	ctx.SetUserValue(batchKey{}, batch)
	if wantsText(ctx.Request.Header.Peek("Accept")) {
		frame = &asLines
	}
	body := batch.AppendJoined(append(batch.Buf, frame.open...), q.format, frame.separator)
	ctx.SetContentType(frame.contentType)
	ctx.Response.SetBodyRaw(append(body, frame.close...))
	return nil
}

// wantsText reports whether an Accept header prefers plain text to JSON. Some
// clients, such as Spring's, list both, and mean no preference by their order.
func wantsText(accept []byte) bool {
	const plain = "text/plain"
	if string(accept) == plain || !bytes.Contains(accept, []byte("text/")) {
		return string(accept) == plain
	}
	var text, json float64
	for _, clause := range goautoneg.ParseAccept(string(accept)) {
		switch clause.Type + "/" + clause.SubType {
		case plain, "text/*":
			text = max(text, clause.Q)
		case jsonType, "application/*":
			json = max(json, clause.Q)
		}
	}
	return text > json
}
