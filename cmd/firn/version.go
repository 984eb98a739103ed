package main

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker in a release build (see .goreleaser.yaml).
var release string

// version is the release's, or else the one that the go command recorded.
func version() string {
	var module string
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return cmp.Or(release, module, "(devel)")
}
