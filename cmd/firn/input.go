package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxLineBytes is far above any ID, and keeps memory constant.
	maxLineBytes = 4096

	// inputBytes is what io.Copy moves at a time.
	inputBytes = 32 << 10
)

var errLongLine = fmt.Errorf("it has %d bytes or more: give one ID a line", maxLineBytes)

// eachLine calls use with each line of standard input that is not blank, tidied
// by trimValue, and stops at its first error. An over-long line goes to reject.
func (std *streams) eachLine(ctx context.Context, use func(number int, text string) error, reject func(number int, err error) error) error {
	pipe, feed := io.Pipe()
	defer feed.CloseWithError(context.Canceled)
	defer context.AfterFunc(ctx, func() { feed.CloseWithError(context.Cause(ctx)) })()
	go func() { // a blocked read cannot be cancelled, but it can be left behind
		_, err := io.Copy(feed, std.in)
		feed.CloseWithError(err)
	}()
	raw := bufio.NewReaderSize(flushingReader{pipe, std.out}, inputBytes)
	lines := bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), maxLineBytes)

	for number := 1; ; number++ {
		line, readErr := lines.ReadSlice('\n')
		if errors.Is(readErr, bufio.ErrBufferFull) {
			if err := reject(number, errLongLine); err != nil {
				return err
			}
			for line = nil; errors.Is(readErr, bufio.ErrBufferFull); {
				_, readErr = lines.ReadSlice('\n')
			}
		}
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if text := trimValue(string(line)); text != "" {
			if err := use(number, text); err != nil {
				return err
			}
		}
		if readErr != nil {
			return nil
		}
	}
}

// flushingReader shows the answers so far before it waits for more input.
type flushingReader struct {
	src io.Reader
	out *output
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	return r.src.Read(p)
}

// trimValue removes surrounding spaces and one pair of quotes.
func trimValue(text string) string {
	text = strings.TrimSpace(text)
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return strings.TrimSpace(text[1:last])
	}
	return text
}
