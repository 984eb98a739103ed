package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
)

// say writes one line to standard error.
func (std *streams) say(text string) {
	_ = report(std.err, errors.New(text)) // there is nowhere else to say it
}

// logger returns a logger whose records read as the command's other messages do.
func (std *streams) logger() *slog.Logger { return slog.New(sentenceHandler{std}) }

// sentenceHandler writes a record's message and details, without time or level.
// The library adds no attributes or groups to its logger.
type sentenceHandler struct{ std *streams }

func (sentenceHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo
}
func (h sentenceHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h sentenceHandler) WithGroup(string) slog.Handler      { return h }

func (h sentenceHandler) Handle(_ context.Context, r slog.Record) error {
	var text strings.Builder
	text.WriteString(r.Message)
	for attr := range r.Attrs {
		switch attr.Key {
		case "namespace": // a command has only one
		case "cause":
			fmt.Fprintf(&text, ": %v", attr.Value)
		default:
			fmt.Fprintf(&text, " (%v)", attr)
		}
	}
	h.std.say(text.String())
	return nil
}
