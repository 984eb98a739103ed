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

	one := r.load(target{name: "firn, one ID", pid: server.Pid(), ids: 1, connect: r.grpcCallers(address, 1)})
	bare := r.load(target{name: "bare grpc-go", pid: barePid, ids: 1, constant: true, connect: r.grpcCallers(bareAddress, 1)})
	batches := r.load(target{name: "firn, batches of 1,000", pid: server.Pid(), ids: batchSize, connect: r.grpcCallers(address, batchSize)})
	katsubushi := r.katsubushi()
	r.raceLoads(one, bare, batches, katsubushi)

	r.faster("gRPC, one ID", &one.contender, &bare.contender, 0.9)
	r.batchTarget("gRPC, batches of 1,000", batches, katsubushi)
	r.memoryTarget(server)
}

// grpcCallers use the generated client as it comes.
func (r *run) grpcCallers(address string, count int32) func() caller {
	return func() caller {
		conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
		r.must(err)
		r.Cleanup(func() { _ = conn.Close() })
		client, request := firnv1.NewIDServiceClient(conn), &firnv1.NextRequest{Count: count}
		return func(got *ledger) error {
			reply, err := client.Next(context.Background(), request)
			for _, id := range reply.GetIds() {
				got.add(id)
			}
			return err
		}
	}
}
