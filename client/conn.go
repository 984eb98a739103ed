package client

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	// maxReplyBytes is over twice the largest batch of the widest order numbers.
	maxReplyBytes = 16 << 20
	// maxReplyTime ends a reply that trickles.
	maxReplyTime = 2 * time.Minute
	// maxKeptBytes is the largest buffer that a connection keeps for its next reply.
	maxKeptBytes = 256 << 10
	// keepAlive finds a link that broke while a slow answer was awaited.
	keepAlive = 2 * time.Second
)

// conn is an HTTP/1.1 connection, used by one goroutine at a time and with none
// of its own. Unlike an http.Client it cannot follow a redirect, use a proxy or
// send a request again, and it can tell silence from slowness.
type conn struct {
	net    net.Conn
	socket net.Conn // under TLS, if any; closing it never blocks
	reader *bufio.Reader
	body   bytes.Buffer

	namespace *namespace // as the server described it on this connection
	reusable  bool
	idleSince time.Time

	watch watch
	sent  time.Time
	read  int // bytes of this reply
}

// watch says how long to wait for a reply.
type watch struct {
	limit   time.Duration // the longest silence
	stalled func() error  // if set, says after each quiet spell why to wait no longer
}

// reply is a response, whose body is valid until the connection's next request.
type reply struct {
	status      int
	contentType string
	body        []byte
}

func connect(ctx context.Context, a address, timeout time.Duration) (*conn, error) {
	dialing, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	dialer := &net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: keepAlive, Interval: keepAlive, Count: 3}}
	dial := dialer.DialContext
	if a.tls != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: a.tls}).DialContext
	}
	nc, err := dial(dialing, "tcp", a.dial)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
			<-ctx.Done() // the dialer can be first to notice, and the server is not to blame
			return nil, ctx.Err()
		}
		return nil, silence(timeout) // which must not pass for the end of the caller's context
	} else if err != nil {
		return nil, err
	}
	c := &conn{net: nc, socket: nc}
	if secure, ok := nc.(*tls.Conn); ok {
		c.socket = secure.NetConn()
	}
	c.reader = bufio.NewReader(c)
	return c, nil
}

// silence is a server that did not answer for so long.
type silence time.Duration

func (s silence) Error() string {
	return "no answer in " + time.Duration(s).Round(time.Millisecond).String()
}

func (c *conn) close() { _ = c.socket.Close() }

// roundTrip sends a request and reads its reply. It leaves the connection
// reusable only if no byte of that reply can be taken for the next one's.
func (c *conn) roundTrip(ctx context.Context, request []byte, w watch) (r reply, err error) {
	c.watch, c.sent, c.read = w, time.Now(), 0
	stop := context.AfterFunc(ctx, c.close)
	keep := false
	defer func() { c.reusable = stop() && keep }()

	if err := c.net.SetWriteDeadline(c.sent.Add(w.limit)); err != nil {
		return r, err
	}
	if _, err := c.net.Write(request); err != nil {
		return r, err
	}
	if _, err := c.reader.Peek(1); err != nil {
		return r, err
	}
	response, err := http.ReadResponse(c.reader, nil) //nolint:bodyclose // that would read on; the connection is closed instead
	if err == nil {
		c.body.Reset()
		_, err = c.body.ReadFrom(response.Body)
	}
	if silent := silence(0); errors.As(err, &silent) {
		return r, err
	} else if err != nil {
		// The parser's error quotes the reply, which may be the request sent back.
		return r, badReplyf("it is cut short, too long, or not HTTP: check the port and the scheme")
	}
	r = reply{response.StatusCode, response.Header.Get("Content-Type"), c.body.Bytes()}
	if c.body.Cap() > maxKeptBytes {
		c.body = bytes.Buffer{}
	}
	keep = !response.Close && response.StatusCode == http.StatusOK && c.reader.Buffered() == 0
	return r, nil
}

// Read waits for bytes for as long as the watch allows.
func (c *conn) Read(p []byte) (int, error) {
	if c.read > maxReplyBytes || time.Since(c.sent) > maxReplyTime {
		return 0, ErrBadReply
	}
	for start := time.Now(); ; {
		left := c.watch.limit - time.Since(start)
		if left <= 0 {
			return 0, silence(time.Since(start))
		}
		n, err := c.readWithin(p, min(quiet, left))
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
		if c.watch.stalled == nil {
			continue
		}
		if cause := c.watch.stalled(); cause != nil {
			// The reply may have come meanwhile.
			if n, _ := c.readWithin(p, time.Millisecond); n > 0 {
				return n, nil
			}
			return 0, cause
		}
	}
}

func (c *conn) readWithin(p []byte, d time.Duration) (int, error) {
	if err := c.net.SetReadDeadline(time.Now().Add(d)); err != nil {
		return 0, err
	}
	n, err := c.net.Read(p)
	c.read += n
	return n, err
}
