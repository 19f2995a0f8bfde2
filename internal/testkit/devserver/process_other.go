//go:build !linux

package devserver

import "os/exec"

// Command returns a command for a test to start and stop.
func Command(program string, args ...string) *exec.Cmd { return exec.Command(program, args...) }

func dropRoot(string, ...*exec.Cmd) error { return nil }
