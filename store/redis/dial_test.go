package redis_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
)

type dialFunc = func(ctx context.Context, network, addr string) (net.Conn, error)

// dialer connects to wherever an address points now.
func dialer(resolve func() string) dialFunc {
	return func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", resolve()) }
}

// tap calls a function after each write, and fails the write with its error.
type tap struct {
	net.Conn
	wrote func(net.Conn, []byte) error
}

func (t tap) Write(b []byte) (int, error) {
	n, err := t.Conn.Write(b)
	if err == nil {
		err = t.wrote(t.Conn, b)
	}
	return n, err
}

func tapped(wrote func(net.Conn, []byte) error) dialFunc {
	return func(_ context.Context, network, addr string) (net.Conn, error) {
		conn, err := net.Dial(network, addr)
		return tap{conn, wrote}, err
	}
}

func recorder(writes *[]string) dialFunc {
	return tapped(func(_ net.Conn, b []byte) error {
		*writes = append(*writes, string(b))
		return nil
	})
}

// replyLoser breaks the connection of the first script, once the script has run.
func replyLoser(meanwhile func()) dialFunc {
	var once sync.Once
	return tapped(func(conn net.Conn, b []byte) (err error) {
		if bytes.Contains(b, []byte("\r\neval\r\n")) {
			once.Do(func() {
				_, _ = conn.Read(make([]byte, 1))
				meanwhile()
				err = io.EOF
			})
		}
		return err
	})
}
