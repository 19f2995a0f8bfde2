//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"
)

func TestAHangupLeavesARunGoingAndLetsAWorkerFinishItsCall(t *testing.T) {
	s := online(t)
	s.write("script.yaml", "- calls: [{name: shell, args: {command: 'echo in > began; while [ ! -f go ]; do sleep 0.05; done'}}]")
	worker := s.worker("--model", "script:script.yaml", "--yes")
	run := s.spawn("agentfsm-temporal", "run", "--id", s.TaskQueue, "Go.")
	s.until("the call", func() bool { return s.read("began") != "" })
	must(t, run.Process.Signal(syscall.SIGHUP))
	contains(t, run.exits(130).stderr(), "the run goes on")
	must(t, worker.Process.Signal(syscall.SIGHUP))
	s.until("the stop", func() bool { return strings.Contains(worker.stderr(), "stopping") })
	s.write("go", "")
	worker.exits(0)
	contains(t, kinds(s.exported(s.TaskQueue)), "<configure prompt reply approval start result")
}
