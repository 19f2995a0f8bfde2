// Package notify runs the user's command when a run pauses or halts.
package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/proc"
)

// Message is the JSON object that the command reads on standard input.
type Message struct {
	RunID string `json:"run_id"`
	// Reason is "paused", or the reason of the halt.
	Reason  string        `json:"reason"`
	Cause   string        `json:"cause"`
	Waiting []fsm.Waiting `json:"waiting"`
}

// Halted returns the message for a halt.
func Halted(runID string, halt *fsm.Error) Message {
	return Message{RunID: runID, Reason: string(halt.Reason), Cause: halt.Cause, Waiting: []fsm.Waiting{}}
}

// Paused returns the message for a run that waits for these approvals, which are not none.
func Paused(runID string, approvals []fsm.Effect) Message {
	m := Message{RunID: runID, Reason: "paused", Cause: approvals[0].Cause}
	for _, e := range approvals {
		m.Waiting = append(m.Waiting, fsm.Waiting{ID: fmt.Sprintf("%d.%d", e.Step, e.Index), Tool: e.Tool, Args: e.Args, Cause: e.Cause, Phase: e.Phase})
	}
	return m
}

// timeout keeps commands that hang from piling up in a process that lives long.
const timeout = time.Minute

// Send starts a shell command, unless it is empty, and does not wait for it. The
// command outlives this process. If this process lives to see it fail, onFailure is
// told, maybe from another goroutine.
func Send(command string, m Message, onFailure func(error)) {
	if command == "" {
		return
	}
	report := func(err error) {
		if err != nil {
			onFailure(fmt.Errorf("the command of --notify failed: %w", err))
		}
	}
	// A pipe would make us wait until the command has read a long message.
	input, err := os.CreateTemp("", "agentfsm-notify-")
	if err != nil {
		report(err)
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	cmd := proc.ShellCommand(ctx, command)
	cmd.Stdin = input
	data, _ := json.Marshal(m) // a message is plain data
	_, writeErr := fmt.Fprintln(input, environ.Secrets().HideJSON(string(data)))
	_, seekErr := input.Seek(0, io.SeekStart)
	err = errors.Join(writeErr, seekErr)
	if err == nil {
		err = cmd.Start()
	}
	_ = input.Close()           // the command has its own copy
	_ = os.Remove(input.Name()) // Windows refuses until the command has ended
	report(err)
	go func() {
		defer cancel()
		if err == nil {
			report(cmd.Wait())
		}
		_ = os.Remove(input.Name())
	}()
}
