//go:build unix

package main

import (
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
)

func TestAHangupLeavesARunGoingAndLetsAWorkerFinishItsCall(t *testing.T) {
	s := online(t)
	// This process catches hangups for a while, or else its children would inherit a nohup.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	defer signal.Stop(caught)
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
