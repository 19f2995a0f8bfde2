package host

import (
	"fmt"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/contrast"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

// newPlayback plays a journal or a transcript.
func newPlayback(path string, patterns []string) (llm.Model, error) {
	masks, err := contrast.Compile(patterns)
	if err != nil {
		return nil, err
	}
	var recording fsm.Journal
	// Only a journal that is opened in its place leads to those of its sub-agents.
	if file, err := journal.OpenReadOnly(path); err == nil {
		defer func() { _ = file.Close() }() // nothing was written
		recording = file
	} else {
		run, err := batch.One(path, nil)
		if err != nil {
			return nil, fmt.Errorf("playback: %w", err)
		}
		recording, err = run.Journal()
		if err != nil {
			return nil, err
		}
	}
	model, err := llmtest.Playback(recording, masks...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}
