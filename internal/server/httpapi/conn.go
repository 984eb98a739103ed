package httpapi

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// readAhead holds a usual request. fasthttp waits on an idle connection by
	// reading one byte, which would otherwise cost each request a system call.
	readAhead = 512
	// lingerTime lets a refusal arrive while its request is still being sent.
	lingerTime = 500 * time.Millisecond
)

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: c, reader: bufio.NewReaderSize(c, readAhead)}, nil
}

type conn struct {
	net.Conn
	reader *bufio.Reader
	linger atomic.Bool // the client may still be sending
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.reader.Read(p)
	// Conn is set only if the first bytes were not TLS.
	if e, ok := errors.AsType[tls.RecordHeaderError](err); ok && e.Conn != nil {
		_, _ = io.WriteString(e.Conn, lastReply(http.StatusBadRequest, "this port has TLS: use https://"))
	}
	return n, err
}

// Close avoids closing on unread input, which resets the connection and can
// destroy the reply before the client reads it.
func (c *conn) Close() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok && c.linger.Swap(false) {
		if c.SetDeadline(time.Now().Add(lingerTime)) == nil && half.CloseWrite() == nil {
			_, _ = io.Copy(io.Discard, c.reader)
		}
	}
	return c.Conn.Close()
}
