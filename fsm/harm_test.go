package fsm_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// These tests hold a run to what a user's guards and rules must be able to rely on.

type sum struct {
	Amount int `json:"amount"`
}

func till(paid *[]int, opts ...tools.Option) fsm.Option {
	return fsm.WithTools(tools.New("pay", "", func(_ context.Context, in sum) (string, error) {
		*paid = append(*paid, in.Amount)
		return "paid", nil
	}, opts...))
}

func paying(amounts ...string) llmtest.Turn {
	var calls []llm.Call
	for _, amount := range amounts {
		calls = append(calls, llm.Call{Name: "pay", Args: `{"amount":` + amount + `}`})
	}
	return llmtest.Calls(calls...)
}

func TestOnlyATrustedSuccessMovesThePhase(t *testing.T) {
	onNote := func(judge func() guards.Verdict) fsm.Option {
		return fsm.WithGuards(guards.OnResult("doubt", func(_ *guards.View, c *guards.Call) guards.Verdict {
			if c.Name != "note" {
				return guards.Verdict{}
			}
			return judge()
		}))
	}
	for name, c := range map[string]struct {
		err   error
		guard fsm.Option
		want  string
	}{
		"a success": {nil, fsm.WithGuards(), "serve"},
		"a failure": {errors.New("wrong code"), fsm.WithGuards(), "identify"},
		"a halt":    {nil, onNote(func() guards.Verdict { return guards.Verdict{Action: guards.Halt} }), "identify"},
		"a panic":   {nil, onNote(func() guards.Verdict { panic("oh") }), "identify"},
	} {
		verify := tools.New("verify", "", func(context.Context, struct{}) (string, error) { return "ok", c.err })
		model := llmtest.Script(llmtest.Calls(llm.Call{Name: "verify"}, llm.Call{Name: "note"}), llmtest.Say("Done."))
		result, _ := newAgent(t, model, c.guard, fsm.WithTools(verify, fixed("note", "x")),
			policyOf(t, "workflow: {start: identify, phases: {identify: {after: {verify: serve}}, serve: {}}}")).Run(t.Context(), "go")
		if result.Phase != c.want {
			t.Errorf("after %s the phase is %q", name, result.Phase)
		}
	}
}

func TestATypedGuardSeesWhatTheToolGetsOrDenies(t *testing.T) {
	limit := guards.OnCallOf("limit", "pay", func(_ *guards.View, in sum) guards.Verdict {
		if in.Amount > 100 {
			return guards.Verdict{Action: guards.Deny}
		}
		return guards.Verdict{}
	})
	// No schema mends the arguments of a foreign agent's call.
	for args, want := range map[string]int{`{"amount":250.0}`: 1, `{"amount":2.5e2}`: 1, `{"AMOUNT":250}`: 1, `{"amount":"250"}`: 1, `{"amount`: 1, `{"amount":5e1}`: 0, "": 0} {
		m := started(t, fsm.Config{Foreign: true, Guards: []string{"limit"}}, limit)
		if rec := step(t, m, calling("pay", args)); len(verdictsOf(rec, "limit", guards.Deny)) != want {
			t.Errorf("%s: got %+v", args, rec.Verdicts)
		}
	}
}

func TestEveryListOfRulesHolds(t *testing.T) {
	var paid []int
	rule := func(amount, action string) fsm.Option {
		return policyOf(t, fmt.Sprintf("rules: [{tool: pay, args: {amount: '^%s$'}, action: %s}]", amount, action))
	}
	model := llmtest.Script(paying("1", "2", "3", "4"), llmtest.Say("Done."), paying("1", "2", "3", "4"), llmtest.Say("Done."))
	agent := newAgent(t, model, till(&paid), rule("1", "deny"), rule("2", "deny"))
	result, err := agent.Run(t.Context(), "go", rule("3", "deny"), rule("1", "allow"))
	if err != nil || !slices.Equal(paid, []int{4}) {
		t.Fatalf("paid %v, %v", paid, err)
	}
	// A resume's rules replace those of the earlier call, and still not the agent's.
	result, err = agent.Resume(t.Context(), result.Journal, fsm.WithPrompt("again"), rule("4", "deny"))
	if err != nil || !slices.Equal(paid, []int{4, 3}) || len(result.Warnings) != 1 {
		t.Errorf("paid %v, %v, with the warnings %v", paid, err, result.Warnings)
	}
}

func TestARejectedReplyIsNoAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		verdict guards.Verdict
		steps   int
		reason  states.Reason
		answer  string
	}{
		"a nudge":                  {guards.Verdict{Action: guards.Nudge, Text: "No."}, 2, states.Completed, "good"},
		"a nudge on the last step": {guards.Verdict{Action: guards.Nudge, Text: "No."}, 1, states.Budget, ""},
		"a halt":                   {guards.Verdict{Action: guards.Halt}, 2, states.Guard, ""},
		"nonsense":                 {guards.Verdict{Action: guards.Deny}, 2, states.Guard, ""},
	} {
		censor := guards.OnStop("censor", func(v *guards.View) guards.Verdict {
			if v.Step.Text == "bad" {
				return c.verdict
			}
			return guards.Verdict{}
		})
		var streamed string
		result, _ := newAgent(t, llmtest.Script(llmtest.Say("bad"), llmtest.Say("good")), fsm.WithGuards(censor), steps(c.steps),
			fsm.WithObserver(func(_ context.Context, o fsm.Observation) {
				if streamed += o.Text; o.Kind == fsm.ObserveDiscard {
					streamed = ""
				}
			})).Run(t.Context(), "go")
		if result.Reason != c.reason || result.Answer != c.answer || result.Final != c.answer || streamed != c.answer {
			t.Errorf("%s: %s with the answer %q, and %q streamed", name, result.Reason, result.Answer, streamed)
		}
	}
}

func TestARefusedPromptNeverReachesTheModel(t *testing.T) {
	screen := guards.OnRequest("screen", func(v *guards.View) guards.Verdict {
		if strings.Contains(v.Prompt, "forbidden") {
			return guards.Verdict{Action: guards.Halt}
		}
		return guards.Verdict{}
	})
	for _, next := range []string{"Hello.", ""} {
		model := llmtest.Script(llmtest.Say("Now I will look."), llmtest.Say("Done."))
		agent := newAgent(t, model, fsm.WithGuards(screen), fsm.WithTools(fixed("look", "")))
		result, _ := agent.Run(t.Context(), "forbidden", fsm.WithAttachments(picture("forbidden")))
		_, err := agent.Resume(t.Context(), stored(t, result.Journal), fsm.WithPrompt(next))
		if sent := toJSON(t, model.Requests()[1].Messages); err != nil || strings.Contains(sent, "forbidden") {
			t.Errorf("after %q: %v, and the model read %s", next, err, sent)
		}
	}
}

// capAt keeps a run's payments under a total, and counts each call that it lets pass.
func capAt(most int) guards.Guard {
	return guards.OnCallOf("cap", "pay", func(v *guards.View, in sum) guards.Verdict {
		spent, _ := strconv.Atoi(v.State)
		if spent+in.Amount > most {
			return guards.Verdict{Action: guards.Deny}
		}
		return guards.Verdict{State: strconv.Itoa(spent + in.Amount)}
	})
}

func TestAWaitingCallIsJudgedAfresh(t *testing.T) {
	for name, c := range map[string]struct {
		resume fsm.Option
		args   string
		want   []int
	}{
		"a new setup counts nothing twice": {steps(50), "", []int{60, 30, 10}},
		"less leaves room":                 {steps(200), `{"amount":20}`, []int{20, 30, 10, 40}},
		"more crowds a later call out":     {steps(200), `{"amount":80}`, []int{80, 10}},
		"too much is denied":               {steps(200), `{"amount":101}`, []int{30, 10, 40}},
	} {
		var paid []int
		model := llmtest.Script(paying("60", "30"), paying("10"), paying("40"), llmtest.Say("Done."))
		agent := newAgent(t, model, till(&paid, tools.Approval()), fsm.WithGuards(capAt(100)))
		result, err := agent.Run(t.Context(), "go")
		must(t, err)
		result, err = agent.Resume(t.Context(), stored(t, result.Journal), c.resume, fsm.WithDecision("1.1", fsm.Approve().WithArgs(c.args)),
			fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision { return fsm.Approve() }))
		if err != nil || !slices.Equal(paid, c.want) {
			t.Errorf("%s: paid %v, %v", name, paid, err)
		}
		must(t, fsm.Verify(recordsOf(t, result.Journal), guards.Policy{}, capAt(100)))
	}
}

func TestARewriteIsNotMadeTwice(t *testing.T) {
	var paid []int
	halve := guards.OnCallOf("halve", "pay", func(_ *guards.View, in sum) guards.Verdict {
		return guards.Verdict{Action: guards.Rewrite, Args: fmt.Sprintf(`{"amount":%d}`, in.Amount/2)}
	})
	agent := newAgent(t, llmtest.Script(paying("80"), llmtest.Say("Done.")), till(&paid, tools.Approval()), fsm.WithGuards(halve))
	result, _ := agent.Run(t.Context(), "go")
	if _, err := agent.Resume(t.Context(), result.Journal, steps(50), fsm.WithDecision("1.1", fsm.Approve())); err != nil || !slices.Equal(paid, []int{40}) {
		t.Errorf("paid %v, %v", paid, err)
	}
}

func TestAPlainErrorIsRetriedAndNeverSent(t *testing.T) {
	for name, fail := range map[string]func() error{
		"an error": func() error { return errors.New("key hunter2 is wrong") },
		"a panic":  func() error { panic("key hunter2 is wrong") },
	} {
		synctest.Test(t, func(t *testing.T) {
			asked := 0
			broken := llm.ModelFunc(func(context.Context, llm.Request) (llm.Reply, error) {
				asked++
				return llm.Reply{}, fail()
			})
			backup := llmtest.Script(llmtest.Say("Done."))
			agent := newAgent(t, broken, fsm.WithFallbacks(backup))
			result, err := agent.Run(t.Context(), "go")
			if err != nil || asked != 5 || strings.Contains(toJSON(t, backup.Requests()[0].Messages), "hunter2") {
				t.Errorf("%s: %d tries, %v, and the history %v", name, asked, err, result.Messages)
			}
			result, err = parentOf(t, newAgent(t, broken)).Run(t.Context(), "go")
			if err != nil || strings.Contains(toJSON(t, result.Messages), "hunter2") {
				t.Errorf("%s of a sub-agent: %v, and the history %v", name, err, result.Messages)
			}
		})
	}
}

func TestAnEndedRunGoesBackToItsFirstModel(t *testing.T) {
	m := started(t, fsm.Config{Models: make([]llm.ModelInfo, 2), Policy: guards.Policy{Retry: guards.RetryPolicy{Max: guards.None}}})
	for range 2 {
		step(t, m, fsm.Event{Kind: fsm.EventError, Err: &llm.Error{Class: llm.Transient}})
	}
	step(t, m, fsm.Event{Kind: fsm.EventPrompt})
	if e := m.Pending()[0]; e.Kind != fsm.EffectRequest || e.Model != 0 {
		t.Errorf("got %+v", e)
	}
}

// stalled is a store that stops answering at its third record, and heeds no context.
type stalled struct {
	fsm.MemoryJournal
	release chan struct{}
}

func (s *stalled) Append(ctx context.Context, rec fsm.Record) error {
	if rec.Seq == 3 {
		<-s.release
	}
	return s.MemoryJournal.Append(ctx, rec)
}

func TestAStalledStoreDoesNotHoldACancelledRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &stalled{release: make(chan struct{})}
		defer close(store.release)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start := time.Now()
		_, err := newAgent(t, llmtest.Script(llmtest.Say("Done."))).Run(ctx, "go", fsm.WithJournal(store))
		if took := time.Since(start); !errors.Is(err, fsm.ErrJournal) || took != time.Minute+5*time.Second {
			t.Errorf("after %v: %v", took, err)
		}
	})
}

func TestAStalledMessageDoesNotHoldACancelledRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &stalled{release: make(chan struct{})}
		defer close(store.release)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		inbox := fsm.NewInbox()
		var sent error
		model := during(1, llmtest.Script(llmtest.Say("Done.")), func() { sent = inbox.Send(context.Background(), "More.") })
		_, err := newAgent(t, model).Run(ctx, "go", fsm.WithJournal(store), fsm.WithInbox(inbox))
		if !errors.Is(sent, fsm.ErrJournal) || !errors.Is(err, fsm.ErrJournal) {
			t.Errorf("the message got %v, and the run %v", sent, err)
		}
	})
}

func TestWhichHaltsOfASubAgentEndTheRun(t *testing.T) {
	veto := guards.OnCallOf("veto", "pay", func(*guards.View, sum) guards.Verdict { return guards.Verdict{Action: guards.Halt} })
	rule, none := policyOf(t, "rules: [{tool: pay, action: halt}]"), fsm.WithGuards()
	for name, c := range map[string]struct {
		top, bottom fsm.Option
		want        states.Reason
	}{
		"the top's rule":     {rule, none, states.Guard},
		"its own rule":       {none, rule, states.Guard},
		"an inherited guard": {fsm.WithInheritedGuards(veto), none, states.Guard},
		"its own guard":      {none, fsm.WithGuards(veto), states.Completed},
	} {
		var paid []int
		agent := newAgent(t, llmtest.Script(paying("1")), till(&paid), c.bottom)
		for _, own := range []fsm.Option{none, c.top} {
			model := llmtest.Script(llmtest.Call("below", `{"task":"Pay."}`), llmtest.Say("Done."))
			agent = newAgent(t, model, fsm.WithTools(agent.AsTool("below", "")), own)
		}
		result, _ := agent.Run(t.Context(), "go")
		if result.Reason != c.want || paid != nil {
			t.Errorf("%s: paid %v, and the run ended with %q", name, paid, result.Reason)
		}
		must(t, agent.Verify(t.Context(), result.Journal))
	}
}

func TestASubAgentGetsOnlyTheTimeThatIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := during(1, llmtest.Script(llmtest.Call("below", `{"task":"Look."}`), llmtest.Say("Done.")), func() { time.Sleep(40 * time.Second) })
		below := newAgent(t, llmtest.Script(llmtest.Say("Seen.")))
		result, err := newAgent(t, slow, fsm.WithTools(below.AsTool("below", "")), policyOf(t, "budget: {time: 1m}")).Run(t.Context(), "go")
		must(t, err)
		if got := childOf(t, result.Journal).Config.Policy.Budget.Time; got != 20*time.Second {
			t.Errorf("the sub-agent has %v", got)
		}
	})
}

func TestClonesShareNothingThatAMoveChanges(t *testing.T) {
	play := func(m *fsm.Machine, word string) {
		step(t, m, calling(word, `{"text":"`+strings.Repeat(word, 300)+`"}`))
		step(t, m, fsm.Event{Kind: fsm.EventResult, Step: m.Totals().Steps, Index: 1, Result: &llm.Result{Text: strings.Repeat(word, 300)}})
	}
	m := started(t, fsm.Config{Foreign: true, Policy: guards.Policy{Restart: guards.RestartPolicy{Enable: new(true)}}})
	for range 40 {
		clone := m.Clone()
		play(clone, "left")
		want := toJSON(t, clone)
		play(m.Clone(), "right")
		play(m, fmt.Sprint("on", m.Totals().Steps))
		if toJSON(t, clone) != want {
			t.Fatalf("at step %d another machine has changed the clone", m.Totals().Steps)
		}
	}
}

func TestAnEditThatIsNeededAgainIsMadeAndNoOther(t *testing.T) {
	edit := func(old, replacement string) llmtest.Turn {
		return llmtest.Call("edit_file", fmt.Sprintf(`{"path":"a.txt","old_string":%q,"new_string":%q}`, old, replacement))
	}
	insert, done := edit("one", "one more"), llmtest.Say("Done.")
	for want, turns := range map[string][]llmtest.Turn{
		"two":      {edit("one", "two"), edit("two", "one"), done, edit("one", "two")},
		"one more": {insert, done, insert},
		"one\ntwo": {appendA, edit("\ntwo", ""), done, appendA},
	} {
		withFiles, content := fileTools(t)
		model := llmtest.Script(slices.Concat([]llmtest.Turn{readA}, turns, []llmtest.Turn{done})...)
		_, err := newAgent(t, model, withFiles, nudging).Run(t.Context(), "go")
		if got := strings.TrimSpace(content("a.txt")); err != nil || got != want {
			t.Errorf("the file holds %q, want %q; %v", got, want, err)
		}
	}
}

func TestACallThatTakesTenSecondsWaits(t *testing.T) {
	for took, want := range map[time.Duration]int{9 * time.Second: 6, 10 * time.Second: 100} {
		m := started(t, fsm.Config{Foreign: true})
		for !m.State().Ended() {
			step(t, m, calling("watch", "{}"))
			step(t, m, fsm.Event{Kind: fsm.EventResult, Step: m.Totals().Steps, Index: 1, Result: &llm.Result{Text: "pending"}, Elapsed: took})
		}
		if m.Totals().Steps != want {
			t.Errorf("calls of %v are halted at reply %d", took, m.Totals().Steps)
		}
	}
}

func TestAGuardWhoseNameIsNowTakenHandsItsRunOn(t *testing.T) {
	counter := func(name string, seen *string) fsm.Option {
		return fsm.WithGuards(guards.OnStop(name, func(v *guards.View) guards.Verdict {
			*seen = v.State
			return guards.Verdict{State: v.State + "x"}
		}))
	}
	var seen string
	model := llmtest.Script(llmtest.Say("Done."))
	if _, err := fsm.NewAgent(model, counter("rule", &seen)); err == nil {
		t.Error("a guard may have a built-in one's name")
	}
	result, _ := newAgent(t, model, counter("mine", &seen)).Run(t.Context(), "go")
	var old fsm.MemoryJournal
	must(t, json.Unmarshal([]byte(strings.ReplaceAll(toJSON(t, result.Journal), `"mine"`, `"rule"`)), &old))
	if _, err := newAgent(t, model, counter("own_rule", &seen)).Resume(t.Context(), &old, fsm.WithPrompt("more")); err != nil || seen != "x" {
		t.Errorf("the guard saw the state %q, %v", seen, err)
	}
}
