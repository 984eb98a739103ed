package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"github.com/firn-id/firn/internal/testenv/serveenv"
)

func serveBareHTTP(l net.Listener) error {
	body := []byte(`{"id":"1757736463432491008"}` + "\n")
	return http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	}))
}

func httpSuite(r *run) {
	server := serveenv.Start(r)
	at := endpoint{address: server.Addr("http")}
	bareAt, barePid := r.startPeer("net/http")

	one := r.load(target{name: "firn, one ID", pid: server.Pid(), ids: 1, connect: r.httpCallers(at, request{count: 1})})
	bare := r.load(target{name: "bare net/http", pid: barePid, ids: 1, constant: true, connect: r.httpCallers(bareAt, request{count: 1})})
	batches := r.load(target{name: "firn, batches of 1,000", pid: server.Pid(), ids: batchSize, connect: r.httpCallers(at, request{count: batchSize})})
	katsubushi := r.katsubushi()
	r.raceLoads(one, bare, batches, katsubushi)

	r.faster("HTTP, one ID", &one.contender, &bare.contender, 1.3)
	r.batchTarget("HTTP, batches of 1,000", batches, katsubushi)
	r.memoryTarget(server)
}

// httpCallers speak just enough HTTP to leave the cores to the server.
func (r *run) httpCallers(at endpoint, q request) func() caller {
	const headerRoom = 1024
	path, query, open := url.URL{Path: "/v1/id"}, url.Values{}, []byte(`{"id":"`)
	if q.count > 1 {
		path.Path, open = "/v1/ids", []byte(`{"ids":["`)
		query.Set("count", strconv.Itoa(q.count))
	}
	if q.namespace != "" {
		query.Set("namespace", q.namespace)
	}
	if q.format != "" {
		query.Set("format", q.format)
	}
	if q.tagged {
		query.Set("tag.line", "4")
	}
	path.RawQuery = query.Encode()
	stride := q.width() + len(`","`)
	frame := fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: bench\r\nAccept: */*\r\n\r\n", &path, at.address)
	return func() caller {
		conn, buf := r.dial(at), make([]byte, headerRoom+q.count*stride)
		return func(got *ledger) error {
			if _, err := conn.Write(frame); err != nil {
				return err
			}
			body, err := readHTTP(conn, buf)
			if err != nil {
				return err
			}
			return got.addTexts(q.spelling, bytes.TrimPrefix(body, open), stride, q.count)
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
