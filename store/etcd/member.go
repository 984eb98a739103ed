package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/firn-id/firn/store"
)

const (
	// connectTimeout bounds a connection and a login, which may outlast the call
	// that began them: a password hash takes a busy server longer than a call has.
	connectTimeout = 10 * time.Second
	// A lost connection is tried again after this long, where gRPC's own back-off
	// grows to two minutes, which is more than a reservation.
	firstRedial, lastRedial = 50 * time.Millisecond, 500 * time.Millisecond
	// A connection that is silent for keepAlive, gRPC's least, and then leaves a
	// ping unanswered for pingTimeout is replaced.
	keepAlive, pingTimeout = 10 * time.Second, 3 * time.Second
	// maxAttempts lets the client renew its token. More would outlast the call, and
	// leave "deadline exceeded" in place of the cause.
	maxAttempts = 3
	// probeTimeout is for a call that fails at once, with no round trip.
	probeTimeout = 20 * time.Millisecond
)

var errClosed = store.Permanent(errors.New("the store is closed; close generators before their store"))

// member is one endpoint.
type member struct {
	endpoint, name string
	shared         bool // its client balances over every endpoint

	mu    sync.Mutex
	dial  func() (*clientv3.Client, error)
	login *login
}

// login is one try at making a client. clientv3.New authenticates, so it needs
// the server to be up.
type login struct {
	done   chan struct{}
	client *clientv3.Client
	err    error
}

// dialMembers gives each host a client of its own, when it is first needed.
func dialMembers(hosts []string, cfg clientv3.Config) *members {
	ctx, cancel := context.WithCancel(context.Background())
	cfg.Context, cfg.Logger, cfg.MaxUnaryRetries = ctx, zap.NewNop(), maxAttempts
	cfg.DialTimeout, cfg.DialKeepAliveTime, cfg.DialKeepAliveTimeout = connectTimeout, keepAlive, pingTimeout
	redial := backoff.DefaultConfig
	redial.BaseDelay, redial.MaxDelay = firstRedial, lastRedial
	cfg.DialOptions = []grpc.DialOption{
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: connectTimeout}),
		grpc.WithChainUnaryInterceptor(failFast),
	}

	m := &members{}
	for _, host := range hosts {
		cfg := cfg
		cfg.Endpoints = []string{host}
		m.all = append(m.all, &member{endpoint: host, name: host, dial: func() (*clientv3.Client, error) { return clientv3.New(cfg) }})
	}
	m.close = sync.OnceValue(func() (err error) {
		cancel()
		for _, member := range m.all {
			if l := member.shut(); l != nil {
				if <-l.done; l.err == nil {
					err = errors.Join(err, l.client.Close())
				}
			}
		}
		return err
	})
	return m
}

// failFast has a call report why there is no connection, and not wait for one.
func failFast(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	return invoke(ctx, method, req, reply, conn, append(opts, grpc.WaitForReady(false))...)
}

// borrowMembers has the user's client stand for each of its endpoints: its round
// robin takes a second try to another member.
func borrowMembers(client *clientv3.Client) *members {
	m := &members{close: func() error { return nil }}
	for _, endpoint := range client.Endpoints() {
		name := endpoint[strings.LastIndexByte(endpoint, '@')+1:]
		name = strings.TrimPrefix(strings.TrimPrefix(name, "http://"), "https://")
		m.all = append(m.all, &member{endpoint: endpoint, name: name, shared: true, dial: func() (*clientv3.Client, error) { return client, nil }})
	}
	return m
}

// shut ends the member's use, and returns its last login, if any.
func (m *member) shut() *login {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dial = nil
	return m.login
}

func (m *member) client(ctx context.Context) (*clientv3.Client, error) {
	m.mu.Lock()
	dial, l := m.dial, m.login
	if dial == nil {
		m.mu.Unlock()
		return nil, errClosed
	}
	if l == nil {
		l = &login{done: make(chan struct{})}
		m.login = l
		go func() { l.client, l.err = dial(); close(l.done) }()
	}
	m.mu.Unlock()

	select {
	case <-l.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// A failure stays until a call has seen it, or a slow refusal would never show.
	m.mu.Lock()
	defer m.mu.Unlock()
	if l.err != nil && m.login == l {
		m.login = nil
	}
	return l.client, l.err
}

// call runs do with the member's client, and explains its error. A member
// without a leader refuses at once.
func (m *member) call(ctx context.Context, do func(context.Context, *clientv3.Client) error) error {
	client, err := m.client(ctx)
	if err == nil {
		err = do(clientv3.WithRequireLeader(ctx), client)
	}
	switch {
	case err == nil:
		return nil
	case m.shared && client != nil:
		return explain(withCause(client, err))
	case m.shared:
		return explain(err)
	}
	return fmt.Errorf("%s: %w", m.name, explain(err))
}

// withCause says why the user's client, which waits for a connection, has none.
// It also cuts short that client's back-off.
func withCause(client *clientv3.Client, err error) error {
	conn := client.ActiveConnection()
	switch {
	case client.Ctx().Err() != nil:
		return store.Permanent(errors.New("the etcd client is closed; close generators before their client"))
	case conn == nil || conn.GetState() != connectivity.TransientFailure || !timedOut(err):
		return err
	}
	defer conn.ResetConnectBackoff()
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	_, cause := etcdserverpb.NewMaintenanceClient(conn).Status(ctx, &etcdserverpb.StatusRequest{}, grpc.WaitForReady(false))
	if status.Code(cause) == codes.Unavailable {
		return cause
	}
	return err
}
