// Package firnv1 is the gRPC client and messages of firn's server.
// scripts/generate makes it from id_service.proto.
package firnv1
