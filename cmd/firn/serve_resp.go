package main

import "github.com/firn-id/firn/internal/server/resp"

func init() {
	moreFronts = append(moreFronts, frontFlag{name: "resp", address: frontOff, protocol: "the Redis protocol", endpoint: resp.Endpoint})
}
