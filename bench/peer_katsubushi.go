package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/kayac/go-katsubushi"
)

func serveKatsubushi(l net.Listener) error {
	app, err := katsubushi.NewApp(katsubushi.Option{WorkerID: 1})
	if err = errors.Join(err, katsubushi.SetLogLevel("error")); err != nil {
		return err
	}
	return app.Listen(context.Background(), l)
}

// katsubushi returns a load of multi-gets, in memcached's text protocol.
func (r *run) katsubushi() *serverLoad {
	const before, after, end = "VALUE k 0 19\r\n", "\r\n", "END\r\n"
	const stride = len(before) + idDigits + len(after)
	request := []byte("GET" + strings.Repeat(" k", batchSize) + "\r\n")
	at, pid := r.startPeer("katsubushi")
	return r.load(target{name: "katsubushi, multi-get of 1,000", pid: pid, ids: batchSize, connect: func() caller {
		conn, reply := r.dial(at), make([]byte, batchSize*stride+len(end))
		return func(got *ledger) error {
			if _, err := conn.Write(request); err != nil {
				return err
			}
			first, err := io.ReadAtLeast(conn, reply, len(end))
			if err != nil || !bytes.HasPrefix(reply, []byte(before[:len(end)])) {
				return errors.Join(err, errors.New("the reply has no value"))
			}
			if _, err := io.ReadFull(conn, reply[first:]); err != nil {
				return err
			}
			return got.addDecimals(reply[len(before):], stride, batchSize)
		}
	}})
}
