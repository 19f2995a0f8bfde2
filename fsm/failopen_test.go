package fsm_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

func steps(n int) fsm.Option { return fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Steps: n}}) }

func TestPausedRepliesAreCapped(t *testing.T) {
	paused := llmtest.Turn{Reply: llm.Reply{Text: "wait", Stop: llm.Paused}}
	result, _ := newAgent(t, byHistory(paused)).Run(t.Context(), "go")
	if result.Reason != states.ModelError || result.Steps > 20 {
		t.Errorf("the run ended for %q after %d steps", result.Reason, result.Steps)
	}
}

// scribble overwrites all that can be reached from v, so it also finds the fields
// that a view will gain.
func scribble(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			scribble(v.Elem())
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				scribble(field)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			scribble(v.Index(i))
		}
	case reflect.Map:
		v.Clear()
	case reflect.String:
		v.SetString(`{"n":9999}`)
	case reflect.Bool:
		v.SetBool(!v.Bool())
	case reflect.Int, reflect.Int64:
		v.SetInt(9999)
	case reflect.Uint64, reflect.Uint8:
		v.SetUint(99)
	}
}

// vandal is a guard that allows everything, and writes to what it is shown if it is armed.
type vandal struct{ armed bool }

func (vandal) Name() string { return "vandal" }

func (g vandal) OnCall(v *guards.View, c *guards.Call) guards.Verdict {
	if g.armed {
		scribble(reflect.ValueOf(c))
		scribble(reflect.ValueOf(v))
	}
	return guards.Verdict{}
}

func (g vandal) OnResult(v *guards.View, c *guards.Call) guards.Verdict { return g.OnCall(v, c) }
func (g vandal) OnStop(v *guards.View) guards.Verdict                   { return g.OnCall(v, nil) }
func (g vandal) OnRequest(v *guards.View) guards.Verdict                { return g.OnCall(v, nil) }

func TestAGuardThatWritesToItsViewChangesNothing(t *testing.T) {
	forWorlds(t, 1, func(t *rapid.T, p *play, _ fsm.Result, records []fsm.Record) {
		harmless, armed := fsm.NewMachine(p.world, vandal{}), fsm.NewMachine(p.world, vandal{armed: true})
		for _, rec := range records[:min(len(records), 40)] {
			if rec.Config != nil {
				rec.Config = new(*rec.Config)
				rec.Config.Guards = append([]string{"vandal"}, rec.Config.Guards...)
				rec.Config.Meta = map[string]string{"user": "7"}
			}
			want, err := harmless.Step(throughJSON(t, rec.Event))
			must(t, err)
			got, err := armed.Step(throughJSON(t, rec.Event))
			must(t, err)
			if toJSON(t, got) != toJSON(t, want) || toJSON(t, armed) != toJSON(t, harmless) {
				t.Fatalf("record %d:\n%s", rec.Seq, cmp.Diff(toJSON(t, harmless), toJSON(t, armed)))
			}
		}
	})
}

// counted is a tool that notes the arguments of each of its calls.
func counted(name string, calls *[]string, opts ...tools.Option) tools.Tool {
	return funcTool{fixed(name, "", opts...).Spec(), func(_ context.Context, inv tools.Invocation) (tools.Output, error) {
		*calls = append(*calls, string(inv.Args))
		return tools.Output{Text: "done"}, nil
	}}
}

func TestAStricterSetupReachesOpenCallsAndTheNextRequest(t *testing.T) {
	approval := fsm.WithPolicy(guards.Policy{Tools: map[string]guards.ToolPolicy{"pay": {Approval: new(true)}}})
	deny := fsm.WithGuards(guards.OnCall("deny", func(*guards.View, *guards.Call) guards.Verdict { return guards.Verdict{Action: guards.Deny} }))
	rule := fsm.WithPolicy(guards.Policy{Rules: []guards.Rule{{Tool: "pay", Action: guards.RuleDeny}}})
	for name, c := range map[string]struct {
		stricter fsm.Option
		records  int // that the first process wrote
		want     func(fsm.Result) bool
	}{
		"approval": {approval, 3, func(r fsm.Result) bool { return len(r.Waiting) == 1 }},
		"guard":    {deny, 3, func(r fsm.Result) bool { return r.State == states.Done }},
		"rule":     {rule, 3, func(r fsm.Result) bool { return r.State == states.Done }},
		"budget":   {steps(1), 5, func(r fsm.Result) bool { return r.Reason == states.Budget && r.Steps == 1 }},
	} {
		for _, by := range []string{"agent", "option"} {
			var paid []string
			agent := func(opts ...fsm.Option) *fsm.Agent {
				return newAgent(t, byHistory(llmtest.Call("pay", ""), llmtest.Say("done")), append(opts, trusting, fsm.WithTools(counted("pay", &paid)))...)
			}
			j := new(fsm.MemoryJournal)
			_, err := agent().Run(t.Context(), "go", fsm.WithJournal(fullDisk{j, c.records}))
			wantError(t, err, "no space left")
			paid = nil
			var result fsm.Result
			if by == "agent" {
				result, _ = agent(c.stricter).Resume(t.Context(), j)
			} else {
				result, _ = agent().Resume(t.Context(), j, c.stricter)
			}
			if len(paid) > 0 || !c.want(result) {
				t.Errorf("%s by %s: paid %d times, %+v", name, by, len(paid), result)
			}
			if name == "approval" {
				result, err = agent().Resume(t.Context(), stored(t, j), fsm.WithDecision("1.1", fsm.Approve()))
				if err != nil || len(paid) != 1 || result.State != states.Done {
					t.Errorf("after approval: paid %d times, %+v, %v", len(paid), result, err)
				}
			}
		}
	}
}

func TestOnlyAnOptionLoosensARecordedRun(t *testing.T) {
	agent := func(opts ...fsm.Option) *fsm.Agent { return newAgent(t, byHistory(llmtest.Say("done")), opts...) }
	first, err := agent(steps(500)).Run(t.Context(), "go")
	must(t, err)
	for _, c := range []struct {
		name     string
		agent    *fsm.Agent
		option   fsm.Option
		steps    int
		warnings string
	}{
		{"the default", agent(), trusting, 500, ""},
		{"a looser agent", agent(steps(900), fsm.WithPolicy(threshold(9)), fsm.WithSystem("new")), trusting, 500, "budget.steps repeated_tool_call_notice.threshold system"},
		{"a stricter agent", agent(steps(5)), trusting, 5, ""},
		{"an option", agent(steps(5)), steps(50), 50, ""},
		{"the same agent again", agent(steps(5)), trusting, 50, "budget.steps"},
		{"a still stricter one", agent(steps(4)), trusting, 4, ""},
	} {
		result, err := c.agent.Resume(t.Context(), first.Journal, c.option, fsm.WithPrompt("more"))
		must(t, err)
		var keys []string
		for _, w := range result.Warnings {
			keys = append(keys, w.Key)
		}
		if got := result.Config.Policy.Budget.Steps; got != c.steps || strings.Join(keys, " ") != c.warnings {
			t.Errorf("%s: %d steps, with the warnings %v", c.name, got, result.Warnings)
		}
	}
}

func TestANewerToolKeepsTheRecordedApproval(t *testing.T) {
	model := byHistory(llmtest.Say("hello"), llmtest.Call("pay", ""))
	first, err := newAgent(t, model, trusting, fsm.WithTools(fixed("pay", "", tools.Approval()))).Run(t.Context(), "go")
	must(t, err)
	if result, err := newAgent(t, model, fsm.WithTools(fixed("pay", ""))).Resume(t.Context(), first.Journal, fsm.WithPrompt("pay")); len(result.Waiting) != 1 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestAnyPrefixResumesUnderAStricterAgent(t *testing.T) {
	checkTimes(t, 1, func(t *rapid.T) {
		w := crashWorld(t)
		w.HasTools = true
		whole := recordsOf(t, (&play{world: w}).run(t).Journal)
		kept := whole[:rapid.IntRange(2, len(whole)).Draw(t, "kept")]
		j := new(fsm.MemoryJournal)
		for _, rec := range kept {
			must(t, j.Append(context.Background(), rec))
		}
		w.Policy.Budget.Steps = rapid.IntRange(1, w.Policy.Budget.Steps).Draw(t, "steps")
		w.Policy.Tools = map[string]guards.ToolPolicy{"write": {Approval: new(true)}, "put": {Approval: new(true)}, "read": {Approval: new(true)}}
		p := (&play{world: w}).from(kept)
		result, err := p.agent(t).Resume(context.Background(), j)
		mustEnd(t, result, err)
		after := recordsOf(t, j)
		for _, inv := range p.ran {
			reply := after[slices.IndexFunc(after, func(r fsm.Record) bool { return r.Kind == fsm.EventReply && r.Step == inv.Step })].Reply
			if _, ruled := w.Policy.Tools[reply.Calls[inv.Index-1].Name]; ruled && !has(after, fsm.EventApproval, inv.Step, inv.Index) {
				t.Fatalf("call %d.%d ran without approval", inv.Step, inv.Index)
			}
		}
		for _, rec := range after[len(kept):] {
			if rec.Kind == fsm.EventReply && rec.Step > w.Policy.Budget.Steps {
				t.Fatalf("step %d is past the new budget", rec.Step)
			}
		}
		must(t, fsm.Verify(after, guards.Policy{}, w))
	})
}

func TestACancelledResumeLeavesCallsWaiting(t *testing.T) {
	direct := newAgent(t, byHistory(llmtest.Call("send", ""), llmtest.Say("done")), trusting, fsm.WithTools(fixed("send", "sent", tools.Approval())))
	for _, agent := range []*fsm.Agent{direct, parentOf(t, direct)} {
		paused, err := agent.Run(t.Context(), "go")
		must(t, err)
		before := toJSON(t, paused.Journal)
		ctx, cancel := context.WithCancel(t.Context())
		atThePrompt := fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision { cancel(); return fsm.Decision{} })
		for _, opt := range []fsm.Option{atThePrompt, fsm.WithDecision(paused.Waiting[0].ID, fsm.Approve())} {
			result, err := agent.Resume(ctx, paused.Journal, opt)
			if !errors.Is(err, context.Canceled) || !cmp.Equal(result.Waiting, paused.Waiting) || toJSON(t, paused.Journal) != before {
				t.Errorf("got %+v, %v", result, err)
			}
		}
	}
}

func TestAllThatTheModelReadsCanBeRedacted(t *testing.T) {
	const secret = "sk-0123456789abcdef"
	redact := guards.OnResult("redact", func(_ *guards.View, c *guards.Call) guards.Verdict {
		return guards.Verdict{Action: guards.Replace, Text: "~" + strings.ReplaceAll(c.Result.Text, secret, "[a secret]")}
	})
	supply := guards.OnCall("cache", func(_ *guards.View, c *guards.Call) guards.Verdict {
		if c.Name == "cached" {
			return guards.Verdict{Action: guards.Supply, Text: secret}
		}
		return guards.Verdict{}
	})
	long := strings.Repeat(secret, 20_000)
	ctx, cancel := context.WithCancel(t.Context())
	model := byHistory(llmtest.Call("read", ""), llmtest.Say("done"), llmtest.Calls(llm.Call{Name: "cached"}, llm.Call{Name: "send"}))
	result, _ := newAgent(t, model, fsm.WithGuards(supply, redact),
		fsm.WithTools(fixed("read", long), fixed("cached", ""), fixed("send", "", tools.Approval())),
		fsm.WithCheck("tests", func(context.Context, string) error { return errors.New(long) }),
		fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision { cancel(); return fsm.Decision{} }),
	).Run(ctx, "go")
	resumed, err := fsm.Inspect(t.Context(), stored(t, result.Journal))
	must(t, err)
	for _, messages := range [][]llm.Message{result.Messages, resumed.Messages} {
		seen := toJSON(t, messages)
		if strings.Contains(seen, "sk-0") || strings.Contains(seen, "cdef") || len(resultsOf(messages)) != 3 || len(seen) > 65_000 {
			t.Errorf("the model would read %d bytes: %.300s", len(seen), seen)
		}
	}
	must(t, fsm.Verify(recordsOf(t, result.Journal), guards.Policy{}, supply, redact))
}

func TestNotesAreTheSameAfterAResume(t *testing.T) {
	var seen []map[string]string
	note := funcTool{tools.Spec{Name: "note", Approval: true}, func(_ context.Context, inv tools.Invocation) (tools.Output, error) {
		seen = append(seen, throughJSON(t, map[string]string{"by old key": inv.Notes["a\xff"], "by new key": inv.Notes["a\ufffd"]}))
		return tools.Output{Notes: map[string]string{"a\xff": "one", "a\xfe": "two"}}, nil
	}}
	agent := newAgent(t, byHistory(llmtest.Call("note", ""), llmtest.Call("note", `{"n":2}`), llmtest.Say("done")), trusting, fsm.WithTools(note))
	_, err := agent.Run(t.Context(), "go", fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision { return fsm.Approve() }))
	must(t, err)
	result, err := agent.Run(t.Context(), "go")
	for err == nil && len(result.Waiting) > 0 {
		result, err = agent.Resume(t.Context(), stored(t, result.Journal), fsm.WithDecision(result.Waiting[0].ID, fsm.Approve()))
	}
	if must(t, err); !cmp.Equal(seen[1], seen[3]) {
		t.Errorf("live %v, resumed %v", seen[1], seen[3])
	}
}

func TestTheTimeBudgetEndsARequestAndARetrysWait(t *testing.T) {
	for name, model := range map[string]llm.ModelFunc{
		"request": func(ctx context.Context, _ llm.Request) (llm.Reply, error) {
			<-ctx.Done()
			return llm.Reply{}, ctx.Err()
		},
		"wait": func(context.Context, llm.Request) (llm.Reply, error) {
			return llm.Reply{}, &llm.Error{Class: llm.Transient, RetryAfter: 50 * time.Second}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			result, _ := newAgent(t, model, fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Time: 2 * time.Second}})).Run(t.Context(), "go")
			if result.Reason != states.Budget || time.Since(start) != 2*time.Second {
				t.Errorf("%s: after %v, %+v", name, time.Since(start), result)
			}
			must(t, fsm.Verify(recordsOf(t, result.Journal), guards.Policy{}))
		})
	}
}
