package redis

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	// ioTimeout ends a dial, a read or a write that no caller's deadline does. It
	// is as long as a generator waits for any call.
	ioTimeout = 3 * time.Second
	// poolSize is the most connections to one server. A generator makes one call
	// at a time, and they open only as needed.
	poolSize = 8
)

// newClient returns a client of firn's own, from an address and credentials.
func newClient(o *goredis.Options) *goredis.Client {
	own := *o
	own.MaxRetries = -1 // the generator retries, after a fresh read
	own.ContextTimeoutEnabled = true
	own.DialTimeout, own.ReadTimeout, own.WriteTimeout = ioTimeout, ioTimeout, ioTimeout
	own.PoolSize, own.PipelinePoolSize = poolSize, -1
	// A new connection then costs one round trip, and needs no further rights.
	own.Protocol, own.DisableIdentity = 2, true
	own.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	dial := o.Dialer
	if dial == nil {
		dial = goredis.NewDialer(&own)
	}
	own.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return failedConn{fmt.Errorf("%w", err)}, nil // go-redis will unwrap it once
		}
		if secure, ok := conn.(*tls.Conn); ok {
			return alertConn{secure}, nil
		}
		return conn, nil
	}
	return goredis.NewClient(&own)
}

// clients has a client for each address in use, all with the same credentials.
type clients struct {
	options goredis.Options

	mu     sync.Mutex
	byAddr map[string]*goredis.Client // nil once closed
}

func newClients(o goredis.Options) *clients {
	return &clients{options: o, byAddr: map[string]*goredis.Client{}}
}

func (c *clients) get(addr string) (*goredis.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byAddr == nil {
		return nil, goredis.ErrClosed
	}
	if c.byAddr[addr] == nil {
		o := c.options
		o.Addr = addr
		c.byAddr[addr] = newClient(&o)
	}
	return c.byAddr[addr], nil
}

// keep closes the clients of all other addresses.
func (c *clients) keep(addrs ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for addr, client := range c.byAddr {
		if !slices.Contains(addrs, addr) {
			_ = client.Close() // nothing depends on it
			delete(c.byAddr, addr)
		}
	}
}

func (c *clients) close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, client := range c.byAddr {
		err = errors.Join(err, client.Close())
	}
	c.byAddr = nil
	return err
}

// alertConn says why a write failed. Under TLS 1.3 a server refuses a client's
// certificate after the dial has returned, and only a read brings the reason.
type alertConn struct{ *tls.Conn }

func (c alertConn) Write(b []byte) (int, error) {
	n, err := c.Conn.Write(b)
	if errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		if _, alert := c.Read(make([]byte, 1)); alert != nil {
			err = alert
		}
	}
	return n, err
}

// failedConn reports a failed dial at its first use. Told at once, go-redis would
// print each failure through a logger that belongs to the whole program, and
// after a few would try only once a second, which is all that a spare has.
type failedConn struct{ err error }

func (c failedConn) Read([]byte) (int, error)  { return 0, c.err }
func (c failedConn) Write([]byte) (int, error) { return 0, c.err }

// SyscallConn fails the pool's health check, so that no later call gets the error.
func (c failedConn) SyscallConn() (syscall.RawConn, error) { return nil, c.err }

func (failedConn) Close() error                     { return nil }
func (failedConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (failedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (failedConn) SetDeadline(time.Time) error      { return nil }
func (failedConn) SetReadDeadline(time.Time) error  { return nil }
func (failedConn) SetWriteDeadline(time.Time) error { return nil }
