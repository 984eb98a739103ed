package main

import (
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

const (
	// emitBatch is enough to hide the cost of a call, and few enough that
	// Ctrl-C is noticed soon on a slow layout.
	emitBatch = 1024
	// emitFlush keeps a slow layout's output from sitting in the buffer.
	emitFlush = 100 * time.Millisecond
)

func addCountFlag(cmd *cobra.Command, count *int64) {
	*count = 1
	cmd.Flags().VarP(parsed(count, "N", parseCount), "count", "n", "how many to print (default 1)")
	complete(cmd, "count")
}

func parseCount(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 {
		return 0, errors.New("use a whole number from 1 up")
	}
	return n, nil
}

// source is a generator of values of type T.
type source[T any] interface {
	Fill(ctx context.Context, values []T) error
	io.Closer
}

// emit prints count values from gen, one a line, and closes it.
func emit[T any](ctx context.Context, std *streams, gen source[T], count int64, appendValue func([]byte, T) []byte) error {
	defer func() {
		// What was printed is good all the same, so this is no failure.
		if err := gen.Close(); err != nil {
			std.say(err.Error())
		}
	}()
	values, flushed := make([]T, min(count, emitBatch)), time.Now()
	var lines []byte
	for ; count > 0 && ctx.Err() == nil; count -= int64(len(values)) {
		values = values[:min(count, int64(len(values)))]
		if err := gen.Fill(ctx, values); err != nil {
			return err
		}
		lines = lines[:0]
		for _, value := range values {
			lines = append(appendValue(lines, value), '\n')
		}
		_, err := std.out.Write(lines)
		if err == nil && time.Since(flushed) > emitFlush {
			err, flushed = std.out.Flush(), time.Now()
		}
		if err != nil {
			return err
		}
	}
	if count > 0 {
		return context.Cause(ctx)
	}
	return std.out.Flush()
}
