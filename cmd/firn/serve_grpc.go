package main

import "github.com/firn-id/firn/internal/server/grpcapi"

func init() {
	moreFronts = append(moreFronts, frontFlag{name: "grpc", address: frontOff, protocol: "gRPC", endpoint: grpcapi.Endpoint})
}
