package grpcapi

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/tap"

	"github.com/firn-id/firn/internal/server"
)

const (
	// callTimeout covers the slowest batch, and ends a call whose request never comes.
	callTimeout = 45 * time.Second
	// maxLasting streams of health and reflection is one for each connection.
	maxLasting = server.DefaultMaxConnections
)

var errLasting = errors.New("too many streams of health or reflection are open")

// admit sees each call before its request is read or a goroutine is spent on it.
// It runs on the connection's reader, so it must not block.
func (f *front) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	f.meter.Requests.Add(1)
	if tokens := f.service.Tokens(); tokens != nil && !strings.HasPrefix(call.FullMethodName, "/grpc.health.v1.Health/") {
		var token []byte
		if values := call.Header["authorization"]; len(values) == 1 {
			token = server.Bearer([]byte(values[0]))
		}
		if _, err := tokens.Check(token); err != nil {
			return ctx, f.fail(fmt.Errorf("%w: send the metadata \"authorization: Bearer TOKEN\"", err))
		}
	}
	if call.FullMethodName == grpc_health_v1.Health_Watch_FullMethodName || strings.HasPrefix(call.FullMethodName, "/grpc.reflection.") {
		return f.admitLasting(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	_ = cancel // the end of the stream cancels the parent
	return ctx, nil
}

func (f *front) admitLasting(ctx context.Context) (context.Context, error) {
	if f.lasting.Add(1) > maxLasting {
		f.lasting.Add(-1)
		return ctx, f.fail(errLasting)
	}
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(f.stopped, cancel)
	context.AfterFunc(ctx, func() {
		forget()
		f.lasting.Add(-1)
	})
	return ctx, nil
}
