package search

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// A stage plays the model, the tools and the checks of some records to a live agent.
type stage struct {
	fsm.MemoryJournal
	script []fsm.Record
	next   int // the record that is due
}

var errCurtain = errors.New("the process dies")

// Append is where the process dies: before a result that was lost, and at the script's end.
func (s *stage) Append(ctx context.Context, rec fsm.Record) error {
	if s.next == len(s.script) || s.script[s.next].Kind != rec.Kind {
		return errCurtain
	}
	s.next++
	return s.MemoryJournal.Append(ctx, rec)
}

func (s *stage) due() fsm.Record { return s.script[min(s.next, len(s.script)-1)] }

func (s *stage) reply(context.Context, llm.Request) (llm.Reply, error) {
	if reply := s.due().Reply; reply != nil {
		return *reply, nil
	}
	return llm.Reply{Text: "This is not recorded."}, nil
}

func (s *stage) check(_ context.Context, name, _ string) error {
	for _, c := range s.due().Checks {
		if c.Name == name && !c.Passed {
			return errors.New("")
		}
	}
	return nil
}

type prop struct {
	spec tools.Spec
	// outputs holds what the tool gives, by the call's step and index.
	outputs map[[2]int]tools.Output
	ran     chan string
}

func (p prop) Spec() tools.Spec { return p.spec }

func (p prop) Call(_ context.Context, inv tools.Invocation) (tools.Output, error) {
	p.ran <- fmt.Sprint(inv.Step, inv.Index, p.spec.Name, string(inv.Args))
	return p.outputs[[2]int{inv.Step, inv.Index}], nil
}

// playLive has an agent with real tools go through a run, in one process after another. It
// must come to the same edges and verdicts, and run the calls that the records say it ran.
func playLive(t interface{ Fatal(...any) }, search *Search, records []fsm.Record) {
	s := &stage{script: records}
	outputs, ran := map[[2]int]tools.Output{}, make(chan string, 1000)
	var want []string
	var calls []llm.Call
	for _, rec := range records {
		if rec.Reply != nil {
			calls = rec.Reply.Calls
		}
		if rec.Result != nil {
			outputs[[2]int{rec.Step, rec.Index}] = tools.Output{Text: rec.Result.Text, IsError: rec.Result.IsError}
		}
		if rec.Kind == fsm.EventResult || rec.Kind == fsm.EventLost {
			want = append(want, fmt.Sprint(rec.Step, rec.Index, calls[rec.Index-1].Name, calls[rec.Index-1].Args))
		}
	}
	opts := []fsm.Option{fsm.WithPolicy(search.config.Policy), fsm.WithPhaseChecks(s.check), fsm.WithRetiredTools("other")}
	for _, name := range search.config.Checks {
		opts = append(opts, fsm.WithCheck(name, func(ctx context.Context, reply string) error { return s.check(ctx, name, reply) }))
	}
	for _, spec := range search.config.Tools {
		opts = append(opts, fsm.WithTools(prop{spec, outputs, ran}))
	}
	agent, err := fsm.NewAgent(llm.ModelFunc(s.reply), opts...)
	if err != nil {
		t.Fatal(err)
	}
	ctx := context.Background()
	for s.next < len(records) {
		before, due := s.next, s.due()
		switch {
		case before == 0:
			_, err = agent.Run(ctx, records[1].Text, fsm.WithJournal(s))
		case due.Kind == fsm.EventPrompt:
			_, err = agent.Resume(ctx, s, fsm.WithPrompt(due.Text))
		case due.Kind == fsm.EventApproval:
			waiting, _ := fsm.Inspect(ctx, s)
			_, err = agent.Resume(ctx, s, fsm.WithDecision(waiting.Waiting[0].ID, map[bool]fsm.Decision{true: fsm.Approve(), false: fsm.Deny("")}[due.Approved]))
		default:
			_, err = agent.Resume(ctx, s)
		}
		if s.next == before {
			t.Fatal("the live agent does not come to record ", before+1, ": ", err)
		}
	}
	live, _ := s.Records(ctx)
	for i, rec := range records {
		if got, want := outline(live[i]), outline(rec); got != want {
			t.Fatal("record ", i+1, " is ", got, " live, and was ", want)
		}
	}
	var got []string
	for len(ran) > 0 {
		got = append(got, <-ran)
	}
	for _, call := range want {
		if !slices.Contains(got, call) {
			t.Fatal(call, " is not among the calls that ran live: ", got)
		}
	}
}

func outline(rec fsm.Record) string {
	line := fmt.Sprint(rec.Kind, rec.Step, rec.Index, rec.Edges, rec.Reason)
	for _, v := range rec.Verdicts {
		line += fmt.Sprint(v.Guard, v.Action, v.Index, v.Phase)
	}
	return line
}
