package fsm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// act is one reply, told by what it means: a call to a tool, or words of some kind.
type act struct {
	tool, target string
	fails        bool
	words        string

	// These say what came of it.
	step    int
	verdict guards.Ruling
	passed  bool
}

var actTexts = map[string]string{
	"answer":    "It is done.",
	"question":  "Which one do you mean?",
	"announce":  "Now I will write the file.",
	"text call": `{"name":"write","arguments":{}}`,
	"thinking":  "<think>Hm.</think>",
}

func (a act) call() llm.Call {
	return llm.Call{Name: a.tool, Args: fmt.Sprintf(`{"path":%q}`, a.target)}
}

func (a act) sameCall(o act) bool { return a.tool == o.tool && a.target == o.target }

func (a act) changed() bool { return a.tool != "" && a.tool != "read" && !a.fails }

// text is another for each reply, so that the answer shows which ones it holds.
func (a act) text() string { return strings.Repeat("\t", a.step) + actTexts[a.words] }

var actGen = rapid.Custom(func(t *rapid.T) act {
	if rapid.Bool().Draw(t, "talks") {
		return act{words: rapid.SampledFrom([]string{"answer", "answer", "answer", "question", "announce", "text call", "thinking"}).Draw(t, "words")}
	}
	return act{
		tool:   rapid.SampledFrom([]string{"write", "read", "put"}).Draw(t, "tool"),
		target: rapid.SampledFrom([]string{"north", "south"}).Draw(t, "target"), fails: rapid.Bool().Draw(t, "fails"),
	}
})

// finisher is the manual's rules for evidence, restarts and the answer, worked out
// afresh from all acts of a run. It shares no code or counter with the guards.
type finisher struct {
	policy  guards.Policy
	checked bool
	acts    []act
}

func (f finisher) count(action guards.Action) (n int) {
	for _, a := range f.acts {
		if a.verdict.Action == action {
			n++
		}
	}
	return n
}

// split parts the acts at the latest restart.
func (f finisher) split() (setAside, visible []act) {
	start := len(f.acts)
	for start > 0 && f.acts[start-1].verdict.Action != guards.Restart {
		start--
	}
	return f.acts[:start], f.acts[start:]
}

func (f finisher) nudgeIsLeft() bool {
	_, acts := f.split()
	inARow := 0
	for i, a := range acts {
		if a.tool != "" && !a.fails && !slices.ContainsFunc(acts[:i], func(o act) bool { return o.sameCall(a) && !o.fails }) {
			inARow = 0
		}
		if a.verdict.Action == guards.Nudge {
			inARow++
		}
	}
	return *f.policy.Nudge.Enable && inARow < f.policy.Nudge.Max && f.count(guards.Nudge) < f.policy.Nudge.MaxTotal
}

func (f finisher) failureStands() bool {
	_, acts := f.split()
	for i, a := range acts {
		doneBefore := slices.ContainsFunc(acts[:i], func(o act) bool { return o.sameCall(a) && !o.fails })
		madeGood := slices.ContainsFunc(acts[i:], func(o act) bool { return o.target == a.target && o.changed() })
		told := slices.ContainsFunc(acts[i:], func(o act) bool { return o.verdict.Grounds == builtin.FailedCall })
		if a.fails && a.tool == "put" && !doneBefore && !madeGood && !told {
			return true
		}
	}
	return false
}

// isRefused reports whether a repeats a success, with no new work since a plain nudge.
func (f finisher) isRefused(a act) bool {
	_, acts := f.split()
	succeeded := func(a act, earlier []act) bool {
		return slices.ContainsFunc(earlier, func(o act) bool { return o.sameCall(a) && !o.fails })
	}
	idle := false
	for i, o := range acts {
		idle = o.verdict.Grounds == builtin.Plain || idle && (!o.changed() || succeeded(o, acts[:i]))
	}
	return idle && succeeded(a, acts)
}

func (f finisher) grounds(a act) builtin.Grounds {
	evidence, onFinish := *f.policy.Nudge.Evidence, *f.policy.Nudge.OnFinish
	switch {
	case f.checked && !a.passed:
		return builtin.FailedCheck
	case f.checked, !*f.policy.Nudge.Enable:
		return ""
	case evidence && a.words == "text call":
		return builtin.TextCall
	case evidence && a.words == "thinking":
		return builtin.Degenerate
	case evidence && a.words != "question" && f.failureStands():
		return builtin.FailedCall
	case evidence && a.words == "announce":
		return builtin.Announced
	case onFinish:
		return builtin.Plain
	}
	return ""
}

func (f finisher) giveUp() guards.Action {
	if *f.policy.Restart.Enable && f.count(guards.Restart) < f.policy.Restart.Max {
		return guards.Restart
	}
	return guards.Halt
}

func (f finisher) onStop(a act) guards.Action {
	switch grounds := f.grounds(a); {
	case grounds != "" && f.nudgeIsLeft():
		return guards.Nudge
	case grounds == builtin.FailedCheck:
		return f.giveUp()
	case grounds == builtin.TextCall, grounds == builtin.Degenerate:
		return guards.Halt
	}
	return guards.Allow
}

// onLoop takes the loop for granted: naive_loop_test.go says when there is one.
func (f finisher) onLoop() guards.Action {
	if _, acts := f.split(); slices.ContainsFunc(acts, func(a act) bool { return a.verdict.Grounds == builtin.Plain }) {
		return guards.Finish
	}
	return f.giveUp()
}

func (f finisher) answer() string {
	_, acts := f.split()
	var kept []string
	for i, a := range acts {
		grounds := a.verdict.Grounds
		if a.words == "" || f.checked && !a.passed || grounds == builtin.TextCall || grounds == builtin.Degenerate {
			continue
		}
		// A doubted reply gives way to later work, unless a plain nudge confirms it first.
		doubted := grounds == builtin.FailedCall || grounds == builtin.Announced
		next := slices.IndexFunc(acts[i:], func(o act) bool { return o.changed() || o.verdict.Grounds == builtin.Plain })
		if !doubted || next < 0 || !acts[i+next].changed() {
			kept = append(kept, a.text())
		}
	}
	return strings.Join(kept, "\n\n")
}

// checkRequest holds the next request to what the latest act has led to.
func (f finisher) checkRequest(t tb, req llm.Request) {
	setAside, visible := f.split()
	v := f.acts[len(f.acts)-1].verdict
	asked := v.Action == guards.Restart || v.Action == guards.Nudge && (v.Grounds == builtin.TextCall || v.Grounds == builtin.FailedCheck)
	if required := req.Settings.ToolChoice == llm.CallRequired; required != (asked && *f.policy.Nudge.RequireCall) {
		t.Fatalf("after %+v, a required call is %t", v, required)
	}
	if sampled := req.Settings.MinTemperature > 0; sampled != (len(setAside) > 0) {
		t.Fatalf("another sample is %t, with %d acts set aside", sampled, len(setAside))
	}
	replies := slices.DeleteFunc(slices.Clone(req.Messages), func(m llm.Message) bool { return m.Role != llm.Assistant })
	if len(replies) != len(visible) || req.Messages[0].Automatic || req.Messages[0].Role != llm.User {
		t.Fatalf("want the prompt and %d replies, got %s", len(visible), toJSON(t, req.Messages))
	}
}

func TestInvariant8FinishingAgreesWithANaiveModel(t *testing.T) {
	reached := map[string]bool{}
	checkTimes(t, 10, func(t *rapid.T) {
		mostly := func(label string) *bool { return new(rapid.IntRange(0, 3).Draw(t, label) < 3) }
		f := finisher{checked: rapid.Bool().Draw(t, "checked"), policy: guards.Policy{
			Nudge: guards.NudgePolicy{
				Enable: mostly("nudge"), OnFinish: mostly("on_finish"), Evidence: mostly("evidence"), RequireCall: mostly("require_call"),
				Max: rapid.IntRange(1, 3).Draw(t, "max"), MaxTotal: rapid.IntRange(3, 6).Draw(t, "max_total"),
			},
			Loop:    guards.LoopPolicy{Enable: new(true), NoticeAfter: 1, HaltAfter: 2},
			Repeat:  guards.RepeatPolicy{Enable: new(false)},
			Restart: guards.RestartPolicy{Enable: mostly("restart"), Max: rapid.IntRange(1, 2).Draw(t, "restarts")},
		}}
		m := fsm.NewMachine()
		var conv fsm.Conversation
		// Each record is applied from its JSON, as on a resume.
		feed := func(ev fsm.Event) fsm.Record {
			rec, err := m.Decide(ev)
			must(t, err)
			must(t, m.Apply(throughJSON(t, rec)))
			conv.Apply(rec)
			return rec
		}
		config := fsm.Config{Policy: f.policy, Tools: []tools.Spec{{Name: "write"}, {Name: "read", ReadOnly: true}, {Name: "put", Idempotent: true}}}
		if f.checked {
			config.Checks = []string{"check"}
		}
		feed(fsm.Event{Kind: fsm.EventConfigure, Config: &config})
		feed(fsm.Event{Kind: fsm.EventPrompt, Text: "Go."})
		var a act
		for step := 1; step <= 28 && !m.State().Ended(); step++ {
			if a.tool == "" || rapid.IntRange(0, 2).Draw(t, "moves on") > 0 {
				a = actGen.Draw(t, "act")
			}
			a.step = step
			a.passed = rapid.IntRange(0, 5).Draw(t, "passes") == 5
			if a.tool == "write" && f.isRefused(a) {
				a.fails = true
			}
			if a.tool == "" {
				a.verdict = f.playStop(t, a, feed)
			} else {
				a.verdict = f.playCall(t, a, feed)
			}
			f.acts = append(f.acts, a)
			reached[fmt.Sprint(a.verdict.Hook, " ", a.verdict.Action, " ", a.verdict.Grounds)] = true
			if answer, _ := conv.Answer(); answer != f.answer() {
				t.Fatalf("step %d: the answer is %q, want %q", step, answer, f.answer())
			}
			if done := m.State() == states.Done; done != (a.verdict.Action == guards.Finish || a.tool == "" && a.verdict.Action == guards.Allow) {
				t.Fatalf("step %d: the run is in %s after %+v", step, m.State(), a.verdict)
			}
			if !m.State().Ended() {
				f.checkRequest(t, conv.Request())
			}
		}
	})
	for _, want := range []string{"stop restart ", "result restart ", "result finish ", "stop nudge failed_call", "stop nudge announced", "stop halt text_call"} {
		if !reached[want] {
			t.Errorf("no run reached %q", want)
		}
	}
}

func (f finisher) playStop(t tb, a act, feed func(fsm.Event) fsm.Record) (got guards.Ruling) {
	ev := fsm.Event{Kind: fsm.EventReply, Reply: &llm.Reply{Text: a.text()}}
	if f.checked {
		ev.Checks = []guards.Check{{Name: "check", Passed: a.passed}}
	}
	if verdicts := feed(ev).Verdicts; len(verdicts) > 0 {
		got = verdicts[0]
	}
	if got.Action != f.onStop(a) || got.Action == guards.Nudge && got.Grounds != f.grounds(a) {
		t.Fatalf("step %d: got %+v, want %q for %q", a.step, got, f.onStop(a), f.grounds(a))
	}
	return got
}

func (f finisher) playCall(t tb, a act, feed func(fsm.Event) fsm.Record) guards.Ruling {
	rec := feed(fsm.Event{Kind: fsm.EventReply, Reply: &llm.Reply{Calls: []llm.Call{a.call()}}})
	setAside, _ := f.split()
	asks := len(verdictsOf(rec, "restart", guards.Ask)) > 0
	refused := len(verdictsOf(rec, "nudge", guards.Deny)) > 0
	if refused != (a.tool == "write" && f.isRefused(a)) {
		t.Fatalf("step %d: the call is refused: %t", a.step, refused)
	}
	if asks != (a.tool == "write" && !refused && slices.ContainsFunc(setAside, a.sameCall)) {
		t.Fatalf("step %d: approval is asked: %t", a.step, asks)
	}
	if asks {
		feed(fsm.Event{Kind: fsm.EventApproval, Step: a.step, Index: 1, Approved: true})
	}
	if a.tool != "read" && !refused {
		feed(fsm.Event{Kind: fsm.EventStart, Step: a.step, Index: 1})
	}
	result := llm.Result{Text: fmt.Sprintf("%s %s %t", a.tool, a.target, a.fails), IsError: a.fails}
	if !refused {
		rec = feed(fsm.Event{Kind: fsm.EventResult, Step: a.step, Index: 1, Result: &result})
	}
	for _, v := range rec.Verdicts {
		if v.Action == guards.Notice || v.Action == guards.Deny {
			continue
		}
		if v.Action != f.onLoop() {
			t.Fatalf("step %d: a loop leads to %+v, want %q", a.step, v, f.onLoop())
		}
		return v
	}
	return guards.Ruling{}
}

// The other invariants' worlds have no restart, since they count on a history that
// holds every call. Here a restart is the one reason more for it to shrink.
func TestInvariantsHoldAcrossRestarts(t *testing.T) {
	total := 0
	checkTimes(t, 1, func(t *rapid.T) {
		w := worldGen.Draw(t, "world")
		w.Check = rapid.IntRange(3, 9).Draw(t, "check")
		w.Policy.Nudge.Max = 1
		w.Policy.Restart = guards.RestartPolicy{Enable: new(true), Max: 2}
		p := &play{world: w}
		records := recordsOf(t, p.run(t).Journal)
		must(t, fsm.Verify(records, guards.Policy{}, w))

		m := fsm.NewMachine()
		var conv fsm.Conversation
		restarts := 0
		for _, rec := range records {
			must(t, m.Apply(throughJSON(t, rec)))
			conv.Apply(rec)
			messages := conv.Request().Messages
			if rec.Kind == fsm.EventPrompt && rec.Text != "" {
				restarts = 0
			}
			if len(verdictsOf(rec, "restart", guards.Restart)) > 0 {
				restarts++
				total++
				end := len(messages)
				for end > 2 && messages[end-1].Role == llm.User && !messages[end-1].Automatic {
					end-- // A message that was unread comes after the restart's.
				}
				if tail := messages[end-2 : end]; restarts > 2 || tail[0].Role != llm.User || !tail[1].Automatic {
					t.Fatalf("restart %d leaves %s", restarts, toJSON(t, messages))
				}
			}
			for i, msg := range messages {
				if len(msg.Calls) > 0 && len(messages[i+1].Results) != len(msg.Calls) {
					t.Fatalf("after record %d, message %d breaks the pairing", rec.Seq, i)
				}
			}
			if rec.Reason == states.Completed && rec.Step%w.Check != 0 {
				t.Fatalf("record %d is DONE though its check failed", rec.Seq)
			}
		}
	})
	if total == 0 {
		t.Error("no run was restarted")
	}
}
