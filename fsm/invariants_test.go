package fsm_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/anthropic"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
	"github.com/agentfsm/agentfsm/transitions"
)

// forWorlds plays scale times -rapid.checks random worlds. Playing one checks
// invariant 2: every run ends within its bound.
func forWorlds(t *testing.T, scale float64, check func(t *rapid.T, p *play, result fsm.Result, records []fsm.Record)) {
	checkTimes(t, scale, func(t *rapid.T) {
		p := &play{world: worldGen.Draw(t, "world")}
		result := p.run(t)
		check(t, p, result, recordsOf(t, result.Journal))
	})
}

func checkTimes(t *testing.T, scale float64, property func(*rapid.T)) {
	checks := flag.Lookup("rapid.checks").Value
	usual := checks.(flag.Getter).Get().(int)
	must(t, checks.Set(fmt.Sprint(int(float64(usual)*scale))))
	defer func() { must(t, checks.Set(fmt.Sprint(usual))) }()
	rapid.Check(t, property)
}

func TestInvariant1TransitionsAreTheTable(t *testing.T) {
	reached := map[transitions.Transition]bool{}
	for _, row := range transitions.Table() {
		for _, from := range row.From {
			reached[transitions.Transition{Edge: row.Edge, From: from, To: row.To}] = false
		}
	}
	forWorlds(t, 10, func(t *rapid.T, _ *play, result fsm.Result, records []fsm.Record) {
		at := states.Wait
		for _, rec := range records {
			for _, edge := range rec.Edges {
				if _, inTable := reached[edge]; !inTable || edge.From != at {
					t.Fatalf("record %d takes %v in %s", rec.Seq, edge, at)
				}
				reached[edge], at = true, edge.To
			}
		}
		if at != result.State {
			t.Fatalf("the edges lead to %s, the run is in %s", at, result.State)
		}
	})
	for edge, ok := range reached {
		if !ok {
			t.Errorf("no run took %v", edge)
		}
	}
}

func TestInvariants3And4EachCallHasItsOwnResult(t *testing.T) {
	forWorlds(t, 5, func(t *rapid.T, p *play, result fsm.Result, records []fsm.Record) {
		for _, req := range append(p.requests, llm.Request{Messages: result.Messages}) {
			for i, msg := range req.Messages {
				answered := i+1 < len(req.Messages) && len(req.Messages[i+1].Results) == len(msg.Calls)
				asked := i > 0 && len(req.Messages[i-1].Calls) > 0
				if len(msg.Calls) > 0 && !answered || (msg.Role == llm.Tool) != asked {
					t.Fatalf("message %d breaks the pairing: %s", i, toJSON(t, req.Messages))
				}
			}
		}
		// Whatever the ids, a tool's words land on the call that it was run for.
		results := resultsOf(result.Messages)
		if countKind(records, fsm.EventSummary) > 0 {
			return // The oldest results are gone.
		}
		if len(results) != result.Calls {
			t.Fatalf("%d results for %d calls", len(results), result.Calls)
		}
		for _, rec := range records {
			if rec.Kind != fsm.EventReply || rec.Reply.Stop == llm.Refusal {
				continue
			}
			for i := range rec.Reply.Calls {
				if text := results[0].Text; strings.HasPrefix(text, "ran ") && !strings.HasPrefix(text, fmt.Sprintf("ran %d.%d ", rec.Step, i+1)) {
					t.Fatalf("call %d.%d has the result %q", rec.Step, i+1, text)
				}
				results = results[1:]
			}
		}
	})
}

func TestInvariant5OnlyWholeValidCallsRun(t *testing.T) {
	forWorlds(t, 5, func(t *rapid.T, p *play, _ fsm.Result, records []fsm.Record) {
		for n, inv := range p.ran {
			reply := records[slices.IndexFunc(records, func(r fsm.Record) bool { return r.Kind == fsm.EventReply && r.Step == inv.Step })].Reply
			call := reply.Calls[inv.Index-1]
			_, valid := argsInfo(call.Args)
			switch {
			case !valid, call.Args != "" && string(inv.Args) != call.Args && !strings.Contains(call.Args, "1.0"):
				t.Fatalf("%q ran as %q", call.Args, inv.Args)
			case reply.Stop == llm.Refusal, reply.Stop == llm.CutOff && inv.Index == len(reply.Calls):
				t.Fatalf("call %d.%d ran after %s", inv.Step, inv.Index, reply.Stop)
			case inv.Index > p.Policy.Budget.CallsPerStep, call.Name == "send" && inv.Index > 1:
				t.Fatalf("call %d.%d ran though it was denied", inv.Step, inv.Index)
			case slices.ContainsFunc(p.ran[:n], func(o tools.Invocation) bool { return o.Step == inv.Step && o.Index == inv.Index }):
				t.Fatalf("call %d.%d ran twice", inv.Step, inv.Index)
			}
		}
	})
}

func TestInvariant6HistoryOnlyGrows(t *testing.T) {
	forWorlds(t, 5, func(t *rapid.T, p *play, _ fsm.Result, records []fsm.Record) {
		asked, compacted := 0, false
		var before *llm.Request
		for _, rec := range records {
			if endsRequest(rec) {
				req := p.requests[asked]
				asked++
				if !asksForSummary(req) {
					if before != nil {
						mustExtend(t, *before, req, compacted)
					}
					before, compacted = &req, false
				}
			}
			if rec.Kind == fsm.EventSummary {
				before = nil
			}
			compacted = compacted || slices.ContainsFunc(rec.Verdicts, func(v guards.Ruling) bool { return v.Keep > 0 })
			if rec.Kind == fsm.EventCancel && asked < len(p.requests) {
				return // a request may have gone unrecorded, so the two lists part here
			}
		}
	})
}

func endsRequest(rec fsm.Record) bool {
	return rec.Kind == fsm.EventReply || rec.Kind == fsm.EventError || rec.Kind == fsm.EventSummary
}

func mustExtend(t tb, before, after llm.Request, compacted bool) {
	if before.System != after.System || toJSON(t, before.Tools) != toJSON(t, after.Tools) || len(after.Messages) < len(before.Messages) {
		t.Fatal("the system prompt or the tools changed, or the history shrank")
	}
	if diff := cmp.Diff(before.Messages, after.Messages[:len(before.Messages)]); diff != "" && !compacted {
		t.Fatalf("the history changed:\n%s", diff)
	}
}

func TestInvariant7FinishingOrderChangesNothing(t *testing.T) {
	checkTimes(t, 3, func(t *rapid.T) {
		w := worldGen.Draw(t, "world")
		w.CancelAt = 0 // it would race with calls that are running
		forward, reverse := (&play{world: w}).run(t), (&play{world: w, reverse: true}).run(t)
		if diff := cmp.Diff(timeless(t, recordsOf(t, forward.Journal)), timeless(t, recordsOf(t, reverse.Journal))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestInvariant9AnyPrefixResumes(t *testing.T) {
	forWorlds(t, 1, func(t *rapid.T, p *play, _ fsm.Result, records []fsm.Record) {
		live, applied := fsm.NewMachine(p.world), fsm.NewMachine()
		var conv fsm.Conversation
		requests := p.requests
		for _, rec := range records[:min(len(records), 60)] {
			if endsRequest(rec) {
				req := conv.Request()
				if e := live.Pending()[0]; e.Kind == fsm.EffectSummary {
					req = conv.SummaryRequest(e)
				}
				if toJSON(t, req.Messages) != toJSON(t, requests[0].Messages) && p.CancelAt == 0 {
					t.Fatalf("before record %d the request is not the one that was sent", rec.Seq)
				}
				requests = requests[1:]
			}
			// The live machine is carried over as JSON, and decides without changing.
			state := toJSON(t, live)
			live = fsm.NewMachine(p.world)
			must(t, live.UnmarshalJSON([]byte(state)))
			stored := throughJSON(t, rec)
			decided, err := live.Decide(stored.Event)
			must(t, err)
			if now := toJSON(t, live); now != state {
				t.Fatalf("deciding record %d changed the machine:\n%s", rec.Seq, cmp.Diff(state, now))
			}
			if toJSON(t, decided) != toJSON(t, rec) {
				t.Fatalf("deciding record %d gave\n%s\nfor\n%s", rec.Seq, toJSON(t, decided), toJSON(t, rec))
			}
			_, err = live.Step(rec.Event)
			must(t, err)
			must(t, applied.Apply(stored))
			conv.Apply(stored)
			if toJSON(t, applied) != toJSON(t, live) || !cmp.Equal(applied.Pending(), live.Pending()) {
				t.Fatalf("after record %d, applying and deciding part:\n%s\n%s", rec.Seq, toJSON(t, applied), toJSON(t, live))
			}
		}
	})
}

func TestTheTaskKeepsItsAttachments(t *testing.T) {
	forWorlds(t, 1, func(t *rapid.T, p *play, _ fsm.Result, _ []fsm.Record) {
		for _, req := range slices.DeleteFunc(p.requests, asksForSummary) {
			for _, msg := range slices.Backward(req.Messages) {
				if msg.Role != llm.User || msg.Automatic {
					continue
				}
				if p.Attaches && (len(msg.Attachments) != 1 || msg.Attachments[0].Name != msg.Text) {
					t.Fatalf("the latest prompt has become %s", toJSON(t, msg))
				}
				break
			}
		}
	})
}

func TestNoMessageIsLostOrFinishedOver(t *testing.T) {
	messages, summaries := 0, 0
	checkTimes(t, 3, func(t *rapid.T) {
		p := &play{world: worldGen.Draw(t, "world")}
		p.FollowUps = nil
		result := p.run(t)
		messages += len(p.sent)
		summaries += countKind(recordsOf(t, result.Journal), fsm.EventSummary)
		// A run that is DONE has shown them all to the model. Any other keeps them for later.
		history := result.Messages
		if result.State == states.Done {
			history = p.requests[len(p.requests)-1].Messages
		}
		var task []string
		for _, msg := range history {
			if msg.Role == llm.User && !msg.Automatic && !strings.HasPrefix(msg.Text, "fact") {
				task = append(task, msg.Text)
			}
		}
		if want := append([]string{"go"}, p.sent...); !slices.Equal(task, want) {
			t.Fatalf("the history has %q, want %q", task, want)
		}
		if result.Steps > p.Policy.Budget.Steps {
			t.Fatalf("%d steps on a budget of %d", result.Steps, p.Policy.Budget.Steps)
		}
	})
	if messages == 0 || summaries == 0 {
		t.Errorf("the worlds had %d messages and %d summaries", messages, summaries)
	}
}

func TestProvidersAcceptEveryHistory(t *testing.T) {
	server := llmtest.NewServer(llmtest.Script(llmtest.Say("fine")))
	defer server.Close()
	models := []llm.Model{
		openai.New("m", openai.WithBaseURL(server.URL+"/v1"), openai.WithKey("")),
		openai.NewResponses("m", openai.WithBaseURL(server.URL+"/v1"), openai.WithKey("")),
		anthropic.New("m", anthropic.WithBaseURL(server.URL), anthropic.WithKey("")),
	}
	forWorlds(t, 1, func(rt *rapid.T, p *play, _ fsm.Result, _ []fsm.Record) {
		for _, req := range p.requests[:min(len(p.requests), 40)] {
			req.OnText = nil
			for _, model := range models {
				if _, err := model.Complete(t.Context(), req); err != nil {
					rt.Fatalf("%v: %v\n%s", model.(llm.Describer).Describe(), err, toJSON(rt, req.Messages))
				}
			}
		}
	})
}
