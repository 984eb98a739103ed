package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	"github.com/firn-id/firn/internal/testenv/serveenv"
)

func init() {
	suites["http"] = httpSuite
	definePeer("net/http", func(l net.Listener) error {
		body := []byte(`{"id":"1757736463432491008"}` + "\n")
		return http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body)
		}))
	})
}

func httpSuite(r *run) {
	server := serveenv.Start(r)
	address := server.Addr("http")
	bareAddress, barePid := r.startPeer("net/http")

	one := r.load(target{name: "firn, one ID", pid: server.Pid(), ids: 1, connect: r.httpCallers(address, "/v1/id", `{"id":"`, 1)})
	bare := r.load(target{name: "bare net/http", pid: barePid, ids: 1, constant: true, connect: r.httpCallers(bareAddress, "/v1/id", `{"id":"`, 1)})
	batches := r.load(target{
		name: "firn, batches of 1,000", pid: server.Pid(), ids: batchSize,
		connect: r.httpCallers(address, "/v1/ids?count="+strconv.Itoa(batchSize), `{"ids":["`, batchSize),
	})
	katsubushi := r.katsubushi()
	r.raceLoads(one, bare, batches, katsubushi)

	r.faster("HTTP, one ID", &one.contender, &bare.contender, 1.3)
	r.batchTarget("HTTP, batches of 1,000", batches, katsubushi)
	r.memoryTarget(server)
}

// httpCallers speak just enough HTTP to leave the cores to the server. The body
// of a reply is open, and then count IDs in a JSON array.
func (r *run) httpCallers(address, path, open string, count int) func() caller {
	const stride, headerRoom = idDigits + len(`","`), 1024
	request := fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: bench\r\nAccept: */*\r\n\r\n", path, address)
	return func() caller {
		conn, buf := r.dial(address), make([]byte, headerRoom+count*stride)
		return func(got *ledger) error {
			if _, err := conn.Write(request); err != nil {
				return err
			}
			body, err := readHTTP(conn, buf)
			if err != nil {
				return err
			}
			return got.addDecimals(bytes.TrimPrefix(body, []byte(open)), stride, count)
		}
	}
}

// readHTTP reads a reply of 200 into buf, and returns its body.
func readHTTP(conn io.Reader, buf []byte) ([]byte, error) {
	n, bodyAt := 0, -1
	for bodyAt < 0 && n < len(buf) {
		more, err := conn.Read(buf[n:])
		if err != nil {
			return nil, err
		}
		n += more
		bodyAt = bytes.Index(buf[:n], []byte("\r\n\r\n"))
	}
	_, digits, _ := bytes.Cut(buf[:n], []byte("Content-Length: "))
	digits, _, _ = bytes.Cut(digits, []byte("\r"))
	length, err := strconv.Atoi(string(digits))
	bodyAt += len("\r\n\r\n")
	if err != nil || !bytes.HasPrefix(buf, []byte("HTTP/1.1 200")) || bodyAt+length > len(buf) {
		return nil, fmt.Errorf("unexpected reply %.400q", buf[:n])
	}
	_, err = io.ReadFull(conn, buf[n:bodyAt+length])
	return buf[bodyAt : bodyAt+length], err
}
