package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	firnv1 "github.com/firn-id/firn/proto/firn/v1"
)

const (
	messagePrefix = 5       // a flag and a length
	windowRefill  = 1 << 24 // so that flow control takes next to no frames
	hpackTable    = 4096    // HTTP/2's default
)

// frameCaller speaks just enough gRPC to leave the cores to the server, as the
// other protocols' callers do.
type frameCaller struct {
	framer  *http2.Framer
	out     *bufio.Writer
	fields  []hpack.HeaderField
	encoder *hpack.Encoder
	block   bytes.Buffer
	request []byte
	reply   []byte
	stream  uint32
	window  int
}

func (r *run) frameCallers(at endpoint, q request) func() caller {
	scheme := "http"
	if at.tls != nil {
		scheme, at.tls = "https", at.tls.Clone()
		at.tls.NextProtos = []string{http2.NextProtoTLS}
	}
	message, err := proto.Marshal(q.message())
	r.must(err)
	return func() caller {
		conn := r.dial(at)
		c := &frameCaller{
			out: bufio.NewWriter(conn), stream: 1,
			request: append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...),
			fields: []hpack.HeaderField{
				{Name: ":method", Value: "POST"}, {Name: ":scheme", Value: scheme}, {Name: ":authority", Value: at.address},
				{Name: ":path", Value: firnv1.IDService_Next_FullMethodName},
				{Name: "content-type", Value: "application/grpc"}, {Name: "te", Value: "trailers"},
			},
		}
		c.encoder, c.framer = hpack.NewEncoder(&c.block), http2.NewFramer(c.out, bufio.NewReaderSize(conn, 16<<10))
		c.framer.ReadMetaHeaders = hpack.NewDecoder(hpackTable, nil)
		c.framer.SetReuseFrames()
		_, err := c.out.WriteString(http2.ClientPreface)
		r.must(errors.Join(err, c.framer.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: windowRefill}), c.out.Flush()))
		return c.call
	}
}

func (c *frameCaller) call(got *ledger) error {
	if err := errors.Join(c.send(), c.out.Flush()); err != nil {
		return err
	}
	if err := c.receive(); err != nil {
		return err
	}
	const orderNumbersField = 2
	for rest := c.reply[messagePrefix:]; len(rest) > 0; {
		field, _, tagBytes := protowire.ConsumeTag(rest)
		value, valueBytes := protowire.ConsumeBytes(rest[max(0, tagBytes):])
		if tagBytes < 0 || valueBytes < 0 {
			return fmt.Errorf("unexpected reply %.100q", rest)
		}
		if rest = rest[tagBytes+valueBytes:]; field == orderNumbersField {
			if err := got.addTexts(orderSpelling, value, 0, 1); err != nil {
				return err
			}
			continue
		}
		for ; len(value) >= 8; value = value[8:] {
			got.add(int64(binary.LittleEndian.Uint64(value)))
		}
	}
	return nil
}

func (c *frameCaller) send() error {
	if c.window < windowRefill {
		c.window += windowRefill
		if err := c.framer.WriteWindowUpdate(0, windowRefill); err != nil {
			return err
		}
	}
	c.block.Reset()
	for _, field := range c.fields {
		_ = c.encoder.WriteField(field) // into memory
	}
	c.stream += 2
	return errors.Join(
		c.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: c.stream, BlockFragment: c.block.Bytes(), EndHeaders: true}),
		c.framer.WriteData(c.stream, true, c.request))
}

// receive reads a reply up to its trailers. Acknowledgements go out with the next request.
func (c *frameCaller) receive() error {
	c.reply = c.reply[:0]
	for {
		frame, err := c.framer.ReadFrame()
		switch f := frame.(type) {
		case *http2.DataFrame:
			c.reply, c.window = append(c.reply, f.Data()...), c.window-len(f.Data())
		case *http2.MetaHeadersFrame:
			if !f.StreamEnded() {
				continue
			}
			if !slices.Contains(f.Fields, hpack.HeaderField{Name: "grpc-status", Value: "0"}) || len(c.reply) <= messagePrefix {
				return fmt.Errorf("the call ended with %v", f.Fields)
			}
			return nil
		case *http2.SettingsFrame:
			if !f.IsAck() {
				err = c.framer.WriteSettingsAck()
			}
		case *http2.PingFrame:
			err = c.framer.WritePing(true, f.Data)
		case *http2.GoAwayFrame, *http2.RSTStreamFrame:
			err = fmt.Errorf("unexpected %v", f)
		}
		if err != nil {
			return err
		}
	}
}
