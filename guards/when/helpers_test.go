package when_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

type failer interface {
	Helper()
	Fatal(args ...any)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func policy(t failer, yaml string) guards.Policy {
	t.Helper()
	p, _, err := guards.ParsePolicy([]byte(cmp.Or(yaml, "{}")))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// A puppet is a tool whose calls say how they end, in their arguments "gives" and "fails".
type puppet struct {
	name     string
	approval bool
}

func (p puppet) Spec() tools.Spec { return tools.Spec{Name: p.name, Approval: p.approval} }

func (p puppet) Call(_ context.Context, inv tools.Invocation) (tools.Output, error) {
	var args struct {
		Gives json.RawMessage
		Fails string
	}
	if err := json.Unmarshal(inv.Args, &args); err != nil {
		return tools.Output{}, err
	}
	switch args.Fails {
	case "":
		return tools.Output{Text: string(args.Gives)}, nil
	case "badly":
		panic("it broke")
	}
	return tools.Output{}, errors.New(args.Fails)
}

func puppets(names string) fsm.Option {
	var all []tools.Tool
	for name := range strings.FieldsSeq(names) {
		all = append(all, puppet{name: name})
	}
	return fsm.WithTools(all...)
}

// script reads replies such as `a{"x":1} + b{}`, which has two calls, or "Done.".
func script(replies ...string) *llmtest.Model {
	var turns []llmtest.Turn
	for _, reply := range replies {
		turn := llmtest.Say(reply)
		for call := range strings.SplitSeq(reply, " + ") {
			if name, args, isCall := strings.Cut(call, "{"); isCall {
				turn = llmtest.Calls(append(turn.Reply.Calls, llm.Call{Name: name, Args: "{" + args})...)
			}
		}
		turns = append(turns, turn)
	}
	return llmtest.Script(append(turns, llmtest.Say("Done."))...)
}

func recordsOf(j fsm.Journal) []fsm.Record { return must(j.Records(context.Background())) }

// said lists what the rules and the phases said in a run, as in "2.1 deny cap".
func said(records []fsm.Record) string {
	var lines []string
	for _, rec := range records {
		for _, v := range rec.Verdicts {
			if v.Guard == "rule" || v.Guard == "phase" && rec.Step > 0 {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d.%d %s %s", rec.Step, v.Index, v.Action, v.Rule+v.Phase)))
			}
		}
	}
	return strings.Join(lines, ", ")
}

var approves = fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision { return fsm.Approve() })

func TestMain(m *testing.M) {
	// Flags on the command line still win.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "30")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}
