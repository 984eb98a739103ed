package main

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/firn-id/firn/internal/testenv/serveenv"
	firnv1 "github.com/firn-id/firn/proto/firn/v1"
)

func serveBareGRPC(l net.Listener) error {
	bare := grpc.NewServer()
	firnv1.RegisterIDServiceServer(bare, constantService{reply: &firnv1.NextResponse{Ids: []int64{1757736463432491008}}})
	return bare.Serve(l)
}

type constantService struct {
	firnv1.UnimplementedIDServiceServer
	reply *firnv1.NextResponse
}

func (s constantService) Next(context.Context, *firnv1.NextRequest) (*firnv1.NextResponse, error) {
	return s.reply, nil
}

func grpcSuite(r *run) {
	server := serveenv.Start(r, "--grpc", serveenv.AnyPort)
	at := endpoint{address: server.Addr("grpc")}
	bareAt, barePid := r.startPeer("grpc-go")

	load := func(name string, at endpoint, pid, ids int, callers func(endpoint, request) func() caller) *serverLoad {
		return r.load(target{name: name, pid: pid, ids: ids, constant: pid == barePid, connect: callers(at, request{count: ids})})
	}
	one := load("firn, one ID", at, server.Pid(), 1, r.frameCallers)
	bare := load("bare grpc-go", bareAt, barePid, 1, r.frameCallers)
	batches := load("firn, batches of 1,000", at, server.Pid(), batchSize, r.frameCallers)
	katsubushi := r.katsubushi()
	r.raceLoads(one, bare, batches, katsubushi,
		load("firn, one ID, generated client", at, server.Pid(), 1, r.generatedCallers),
		load("bare grpc-go, generated client", bareAt, barePid, 1, r.generatedCallers),
		load("firn, batches of 1,000, generated client", at, server.Pid(), batchSize, r.generatedCallers))

	r.faster("gRPC, one ID", &one.contender, &bare.contender, 0.9)
	r.batchTarget("gRPC, batches of 1,000", batches, katsubushi)
	r.memoryTarget(server)
}

func (q request) message() *firnv1.NextRequest {
	message := &firnv1.NextRequest{Namespace: q.namespace, Count: int32(q.count)}
	if q.tagged {
		message.Tags = map[string]int64{"line": 4}
	}
	return message
}

// generatedCallers share one connection of the generated client, as the
// goroutines of a program do. They take more processor time than the server.
func (r *run) generatedCallers(at endpoint, q request) func() caller {
	conn, err := grpc.NewClient(at.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	r.must(err)
	r.Cleanup(func() { _ = conn.Close() })
	client, message := firnv1.NewIDServiceClient(conn), q.message()
	return func() caller {
		return func(got *ledger) error {
			reply, err := client.Next(context.Background(), message)
			for _, id := range reply.GetIds() {
				got.add(id)
			}
			return err
		}
	}
}
