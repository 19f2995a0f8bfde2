// Package scenario reads the text scenarios in fixtures/scenarios, which every
// driver must play alike. The README there has the format.
package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/tools/txtar"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

// Scenario is a scripted run with the trace that it should leave.
type Scenario struct {
	Name string
	// Prompts holds the first prompt and the follow-ups, each sent when the run has ended.
	Prompts []string
	// Approve is the answer to every call that waits.
	Approve bool
	// Want is the expected [Trace].
	Want string

	path        string
	archive     *txtar.Archive
	policy      guards.Policy
	specs       []tools.Spec
	turns       []llmtest.Turn
	outputs     [][]tools.Output // by step, then by call
	fallbacks   int
	checkFails  int // how often the check fails before it passes
	checkExists bool
}

// Load reads every scenario in a folder.
func Load(dir string) ([]*Scenario, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.txtar"))
	if len(paths) == 0 {
		return nil, errors.Join(err, fmt.Errorf("%s holds no scenario", dir))
	}
	all := make([]*Scenario, len(paths))
	for i, path := range paths {
		all[i] = &Scenario{Name: strings.TrimSuffix(filepath.Base(path), ".txtar"), path: path}
		if err := all[i].read(); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return all, nil
}

func (s *Scenario) read() (err error) {
	if s.archive, err = txtar.ParseFile(s.path); err != nil {
		return err
	}
	for _, f := range s.archive.Files {
		switch f.Name {
		case "policy":
			s.policy, _, err = guards.ParsePolicy(f.Data)
		case "script":
			err = s.parse(string(f.Data))
		case "trace":
			s.Want = string(f.Data)
		default:
			err = errors.New("there is no such section")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	return nil
}

// Update rewrites the scenario's file with a new trace, its last section.
func (s *Scenario) Update(trace string) error {
	s.archive.Files[len(s.archive.Files)-1].Data = []byte(trace)
	return os.WriteFile(s.path, txtar.Format(s.archive), 0o600)
}

// Agent returns an agent, without an approver, that is good for one run.
func (s *Scenario) Agent() (*fsm.Agent, error) {
	model := llmtest.Script(s.turns...)
	fallbacks := make([]llm.Model, s.fallbacks)
	for i := range fallbacks {
		fallbacks[i] = model
	}
	opts := []fsm.Option{fsm.WithPolicy(s.policy), fsm.WithFallbacks(fallbacks...)}
	for _, spec := range s.specs {
		opts = append(opts, fsm.WithTools(tool{spec, s.outputs}))
	}
	if s.checkExists {
		var runs atomic.Int64
		opts = append(opts, fsm.WithCheck("tests", func(context.Context, string) error {
			if runs.Add(1) <= int64(s.checkFails) {
				return errors.New("FAIL")
			}
			return nil
		}))
	}
	return fsm.NewAgent(model, opts...)
}

// Play plays the scenario with the live driver. How the run ends is no error: that
// is in its trace.
func (s *Scenario) Play(ctx context.Context) (fsm.Result, error) {
	agent, err := s.Agent()
	if err != nil {
		return fsm.Result{}, err
	}
	approver := fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision {
		if s.Approve {
			return fsm.Approve()
		}
		return fsm.Deny("")
	})
	result, err := agent.Run(ctx, s.Prompts[0], approver)
	for _, prompt := range s.Prompts[1:] {
		result, err = agent.Resume(ctx, result.Journal, approver, fsm.WithPrompt(prompt))
	}
	if _, ended := errors.AsType[*fsm.Error](err); ended {
		return result, nil
	}
	return result, err
}

type tool struct {
	spec    tools.Spec
	outputs [][]tools.Output
}

func (t tool) Spec() tools.Spec { return t.spec }

// Call repeats the last step's outputs, as the model repeats its last turn.
func (t tool) Call(_ context.Context, inv tools.Invocation) (tools.Output, error) {
	return t.outputs[min(inv.Step, len(t.outputs))-1][inv.Index-1], nil
}
