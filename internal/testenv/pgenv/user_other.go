//go:build !unix

package pgenv

import "os/exec"

func runAsNobody(*exec.Cmd) {}
