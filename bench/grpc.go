package main

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/firn-id/firn/internal/testenv/serveenv"
	firnv1 "github.com/firn-id/firn/proto/firn/v1"
)

func init() {
	suites["grpc"] = grpcSuite
	definePeer("grpc-go", func(l net.Listener) error {
		bare := grpc.NewServer()
		firnv1.RegisterIDServiceServer(bare, constantService{reply: &firnv1.NextResponse{Ids: []int64{1757736463432491008}}})
		return bare.Serve(l)
	})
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
	address := server.Addr("grpc")
	bareAddress, barePid := r.startPeer("grpc-go")

	load := func(name, address string, pid, ids int, callers func(string, int) func() caller) *serverLoad {
		return r.load(target{name: name, pid: pid, ids: ids, constant: pid == barePid, connect: callers(address, ids)})
	}
	one := load("firn, one ID", address, server.Pid(), 1, r.frameCallers)
	bare := load("bare grpc-go", bareAddress, barePid, 1, r.frameCallers)
	batches := load("firn, batches of 1,000", address, server.Pid(), batchSize, r.frameCallers)
	katsubushi := r.katsubushi()
	r.raceLoads(one, bare, batches, katsubushi,
		load("firn, one ID, generated client", address, server.Pid(), 1, r.generatedCallers),
		load("bare grpc-go, generated client", bareAddress, barePid, 1, r.generatedCallers),
		load("firn, batches of 1,000, generated client", address, server.Pid(), batchSize, r.generatedCallers))

	r.faster("gRPC, one ID", &one.contender, &bare.contender, 0.9)
	r.batchTarget("gRPC, batches of 1,000", batches, katsubushi)
	r.memoryTarget(server)
}

// generatedCallers share one connection of the generated client, as the
// goroutines of a program do. They take more processor time than the server.
func (r *run) generatedCallers(address string, count int) func() caller {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	r.must(err)
	r.Cleanup(func() { _ = conn.Close() })
	client, request := firnv1.NewIDServiceClient(conn), &firnv1.NextRequest{Count: int32(count)}
	return func() caller {
		return func(got *ledger) error {
			reply, err := client.Next(context.Background(), request)
			for _, id := range reply.GetIds() {
				got.add(id)
			}
			return err
		}
	}
}
