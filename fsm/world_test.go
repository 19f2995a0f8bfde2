package fsm_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// world is a random policy with a hostile model, tools, guards and user. What
// each does depends only on where the run stands, so a world can be played again
// from any point.
type world struct {
	Policy    guards.Policy
	Turns     []turn // played in a cycle
	HasTools  bool
	Fallbacks int
	Check     int    // passes on every nth step; 0 for no check
	Guard     string // the user's guard's misdeed
	GuardStep int
	CancelAt  int // the record after which the user cancels; 0 for never
	FollowUps []string
	Attaches  bool  // each prompt with text comes with a picture
	SteerAt   []int // the records after which the user sends a message
	Crosses   bool  // a message also comes in the middle of every third request
	Wordy     bool  // the run begins with a history that is worth a few summaries
}

type turn struct {
	Reply llm.Reply
	Fail  string // a class, "hang", or "plain" for an error of no class
}

// worldArgs are spellings of arguments. Those of one group are the same call.
var worldArgs = []struct {
	text, group string
	valid       bool
}{
	{`{"n":1}`, "one", true}, {` { "\u006e" : 1.0 } `, "one", true},
	{`{"n":9007199254740992}`, "big", true}, {`{"n":9007199254740993}`, "bigger", true},
	{``, "none", true}, {`{}`, "none", true},
	{`{"do":"panic"}`, "panic", true}, {`{"do":"fail"}`, "fail", true}, {`{"do":"long"}`, "long", true},
	{`{"do":"show"}`, "show", true}, {`{"do":"` + strings.Repeat("y", 300) + `"}`, "wordy", true},
	{`{"n":"one"}`, "string", false}, {`{"n":1`, "torn", false}, {`[1]`, "array", false}, {`{"n":1,"n":2}`, "twice", false},
}

func argsInfo(text string) (group string, valid bool) {
	for _, a := range worldArgs {
		if a.text == text {
			return a.group, a.valid
		}
	}
	panic("unknown arguments " + text)
}

const worldSchema = `{"type":"object","properties":{"n":{"type":"integer"},"do":{"type":"string"}}}`

var worldSpecs = []tools.Spec{
	{Name: "read", ReadOnly: true}, {Name: "write"}, {Name: "put", Idempotent: true}, {Name: "send", Approval: true},
	{Name: "poll", ReadOnly: true, Polling: true}, {Name: "hang", ReadOnly: true, Timeout: time.Nanosecond},
}

var callGen = rapid.Custom(func(t *rapid.T) llm.Call {
	return llm.Call{
		ID:   rapid.SampledFrom([]string{"", "same", "call_1"}).Draw(t, "id"),
		Name: rapid.SampledFrom([]string{"read", "write", "put", "send", "poll", "hang", "no such\ntool", ""}).Draw(t, "name"),
		Args: rapid.SampledFrom(worldArgs).Draw(t, "args").text,
	}
})

var turnGen = rapid.Custom(func(t *rapid.T) turn {
	r := llm.Reply{
		Text:  rapid.SampledFrom([]string{"done", "done", "ALL DONE", "", " \n", "bad \xff bytes"}).Draw(t, "text"),
		Stop:  rapid.SampledFrom([]llm.Stop{"", "", "", "", "", "", "", llm.CutOff, llm.Paused, llm.Refusal}).Draw(t, "stop"),
		Usage: llm.Usage{Input: rapid.IntRange(-1, 100).Draw(t, "tokens")},
	}
	if rapid.Bool().Draw(t, "payload") {
		r.Payload = &llm.Payload{API: "other", Data: []byte(`{"signed":true}`)}
	}
	switch kind := rapid.IntRange(0, 9).Draw(t, "kind"); {
	case kind < 4:
		r.Calls = []llm.Call{callGen.Draw(t, "call")}
	case kind < 6:
		r.Calls = rapid.SliceOfN(callGen, 2, 5).Draw(t, "calls")
	case kind == 6:
		return turn{Fail: rapid.SampledFrom([]string{"transient", "context_full", "plain", "rejected_call", "bad_key"}).Draw(t, "fail")}
	}
	return turn{Reply: r}
})

var worldGen = rapid.Custom(func(t *rapid.T) world {
	mostly := func(label string) *bool { return new(rapid.IntRange(0, 4).Draw(t, label) < 4) }
	count := func(label string, most int) int {
		if n := rapid.IntRange(1, most+1).Draw(t, label); n <= most {
			return n
		}
		return guards.None
	}
	w := world{
		Policy: guards.Policy{
			Language: rapid.SampledFrom([]string{"en", "zh-CN", "ru"}).Draw(t, "language"),
			Repeat: guards.RepeatPolicy{
				Enable: mostly("repeat"), Threshold: rapid.IntRange(1, 4).Draw(t, "threshold"),
				Match: rapid.SampledFrom([]string{"call", "tool"}).Draw(t, "match"),
			},
			Nudge: guards.NudgePolicy{
				Enable: mostly("nudge"), OnFinish: mostly("on_finish"), Max: count("max", 3), MaxTotal: count("max_total", 5), DonePattern: "ALL DONE",
			},
			Loop:       guards.LoopPolicy{Enable: mostly("loop")},
			Budget:     guards.Budget{Steps: 21 - rapid.IntRange(1, 20).Draw(t, "steps"), CallsPerStep: 5 - rapid.IntRange(1, 3).Draw(t, "calls")},
			Retry:      guards.RetryPolicy{Max: count("retries", 2)},
			Compaction: guards.CompactionPolicy{Tokens: rapid.SampledFrom([]int{0, 0, 30}).Draw(t, "compact")},
		},
		Turns:     rapid.SliceOfN(turnGen, 1, 6).Draw(t, "turns"),
		Attaches:  rapid.Bool().Draw(t, "attaches"),
		HasTools:  *mostly("tools"),
		Fallbacks: rapid.IntRange(0, 1).Draw(t, "fallbacks"),
		FollowUps: rapid.SliceOfN(rapid.SampledFrom([]string{"more", ""}), 0, 2).Draw(t, "follow-ups"),
	}
	if !*mostly("no check") {
		w.Check = rapid.IntRange(1, 6).Draw(t, "check")
	}
	if !*mostly("no guard") {
		w.Guard = rapid.SampledFrom([]string{"nag", "deny", "ask", "replace", "halt call", "halt result", "panic", "nonsense"}).Draw(t, "guard")
		w.GuardStep = rapid.IntRange(1, 4).Draw(t, "guard step")
	}
	w.SteerAt = rapid.SliceOfNDistinct(rapid.IntRange(2, 14), 0, 2, rapid.ID).Draw(t, "steer")
	w.Crosses = !*mostly("no crossing")
	if !*mostly("not wordy") {
		w.Wordy = true
		w.Turns = slices.Insert(w.Turns, rapid.IntRange(0, 1).Draw(t, "full at"), turn{Fail: "context_full"})
	}
	if !*mostly("no cancel") {
		w.CancelAt = rapid.IntRange(2, 12).Draw(t, "cancel")
	}
	return w
})

// Name and the hooks make the world its own hostile guard.
func (world) Name() string { return "hostile" }

func (w world) verdict(v *guards.View, verdicts map[string]guards.Verdict) guards.Verdict {
	if v.Totals.Steps < w.GuardStep {
		return guards.Verdict{}
	}
	return verdicts[w.Guard]
}

func (w world) OnStop(v *guards.View) guards.Verdict {
	return w.verdict(v, map[string]guards.Verdict{"nag": {Action: guards.Nudge, Text: "again"}, "nonsense": {Action: guards.Deny}})
}

func (w world) OnCall(v *guards.View, _ *guards.Call) guards.Verdict {
	if w.Guard == "panic" && v.Totals.Steps >= w.GuardStep {
		panic("hostile guard")
	}
	return w.verdict(v, map[string]guards.Verdict{
		"remember": {State: fmt.Sprint(len(v.State), v.Totals.Calls)}, "rewrite": {Action: guards.Rewrite, Args: `{"n":1}`},
		"deny": {Action: guards.Deny}, "ask": {Action: guards.Ask}, "halt call": {Action: guards.Halt, Reason: "completed"},
	})
}

func (w world) OnResult(v *guards.View, _ *guards.Call) guards.Verdict {
	return w.verdict(v, map[string]guards.Verdict{"replace": {Action: guards.Replace, Text: "replaced"}, "halt result": {Action: guards.Halt}})
}

// attachTo gives a prompt the attachments that it has in this world.
func (w world) attachTo(prompt string) fsm.Option {
	if w.Attaches && prompt != "" {
		return fsm.WithAttachments(picture(prompt))
	}
	return fsm.WithAttachments()
}

// requestBound is the most requests that one prompt can lead to.
func (w world) requestBound() int {
	failuresInARow := 100 + (max(w.Policy.Retry.Max, 0)+1)*(1+w.Fallbacks) + max(w.Policy.Nudge.Max, 0)
	return w.Policy.Budget.Steps * (failuresInARow + 2) // A summary may come before each reply.
}

// play is one go at a world, with what its model and tools saw.
type play struct {
	world
	reverse bool // parallel calls finish in the other order

	mu       sync.Mutex
	asked    int // requests that have a record
	steps    int
	requests []llm.Request
	ran      []tools.Invocation
	inbox    *fsm.Inbox
	sent     []string // the messages that the run took
}

// from sets the play to go on after records.
func (p *play) from(records []fsm.Record) *play {
	p.asked, p.steps = 0, 0
	for _, rec := range records {
		p.count(rec)
	}
	return p
}

func (p *play) count(rec fsm.Record) {
	switch rec.Kind {
	case fsm.EventReply:
		p.asked, p.steps = p.asked+1, rec.Step
	case fsm.EventError, fsm.EventSummary:
		p.asked++
	}
}

// listen returns the option that each call of Run or Resume needs.
func (p *play) listen() fsm.Option {
	p.inbox = fsm.NewInbox()
	return fsm.WithInbox(p.inbox)
}

func (p *play) steer(text string) {
	if p.inbox == nil {
		return
	}
	var attached []llm.Attachment
	if p.Attaches {
		attached = append(attached, picture(text))
	}
	if p.inbox.Send(context.Background(), text, attached...) == nil {
		p.sent = append(p.sent, text)
	}
}

// steersAfter reports whether the user sends a message when they see a record.
func (w world) steersAfter(rec fsm.Record) bool {
	return slices.Contains(w.SteerAt, rec.Seq) && rec.Kind != fsm.EventSteer && rec.Kind != fsm.EventConfigure && rec.Reason == ""
}

func (p *play) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	p.requests = append(p.requests, req)
	if p.Crosses && p.asked%3 == 0 {
		p.steer(fmt.Sprint("crossing ", len(p.requests)))
	}
	switch turn := p.Turns[p.asked%len(p.Turns)]; turn.Fail {
	case "":
		return turn.Reply, nil
	case "hang":
		<-ctx.Done()
		return llm.Reply{}, ctx.Err()
	case "plain":
		return llm.Reply{}, &llm.Error{Message: "it broke"}
	default:
		return llm.Reply{}, &llm.Error{Class: llm.Class(turn.Fail), Message: "it broke", RetryAfter: time.Nanosecond}
	}
}

func (p *play) call(ctx context.Context, spec tools.Spec, inv tools.Invocation) (tools.Output, error) {
	yields := inv.Index
	if p.reverse {
		yields = 6 - inv.Index
	}
	for range 3 * yields {
		runtime.Gosched()
	}
	p.mu.Lock()
	p.ran = append(p.ran, inv)
	p.mu.Unlock()
	if inv.WriteAhead != nil {
		if err := inv.WriteAhead(map[string]string{"ahead": "yes"}); err != nil {
			return tools.Output{}, err
		}
	}
	out := tools.Output{Text: fmt.Sprintf("ran %d.%d \xfe", inv.Step, inv.Index), Notes: map[string]string{"last": spec.Name}}
	switch group, _ := argsInfo(string(inv.Args)); {
	case spec.Name == "hang":
		<-ctx.Done()
		return out, ctx.Err()
	case group == "panic":
		panic("hostile tool")
	case group == "fail":
		return out, errors.New("no access")
	case group == "long":
		out.Text += strings.Repeat("x", 300)
	case group == "show":
		out.Attachments = []llm.Attachment{picture(fmt.Sprint("\xff", inv.Step%2)), {Name: "empty"}}
	case group == "none":
		out.Text = ""
	}
	return out, nil
}

func (p *play) agent(t tb) *fsm.Agent {
	opts := []fsm.Option{
		fsm.WithPolicy(p.Policy), fsm.WithSystem("system"), fsm.WithGuards(p.world),
		fsm.WithApprover(func(_ context.Context, call fsm.Waiting) fsm.Decision {
			if strings.HasSuffix(call.ID, ".1") || call.Phase != "" && call.ID != "3.0" {
				return fsm.Approve()
			}
			return fsm.Deny("no")
		}),
		fsm.WithPhaseChecks(func(_ context.Context, check, _ string) error {
			if check == "fails" {
				return errors.New("no")
			}
			return nil
		}),
		fsm.WithObserver(func(_ context.Context, o fsm.Observation) {
			if o.Kind == fsm.ObserveRecord {
				p.count(*o.Record)
			}
			if o.Kind == fsm.ObserveRecord && p.steersAfter(*o.Record) {
				p.steer(fmt.Sprint("after ", o.Record.Seq))
			}
		}),
	}
	if p.Wordy {
		opts = append(opts, fsm.WithHistory(longHistory(8)))
	}
	if p.Fallbacks > 0 {
		opts = append(opts, fsm.WithFallbacks(p))
	}
	for _, spec := range worldSpecs {
		spec.Schema = []byte(worldSchema)
		if p.HasTools {
			opts = append(opts, fsm.WithTools(funcTool{spec, func(ctx context.Context, inv tools.Invocation) (tools.Output, error) {
				return p.call(ctx, spec, inv)
			}}))
		}
	}
	if p.Check > 0 {
		opts = append(opts, fsm.WithCheck("tests", func(context.Context, string) error {
			if (p.steps+1)%p.Check != 0 {
				return errors.New("FAIL \xff")
			}
			return nil
		}))
	}
	return newAgent(t, p, opts...)
}

// run plays the whole world, follow-ups included, and checks invariant 2.
func (p *play) run(t tb) fsm.Result {
	agent := p.agent(t)
	var result fsm.Result
	for i, prompt := range append([]string{"go"}, p.FollowUps...) {
		ctx, cancel := context.WithCancel(context.Background())
		before := len(p.requests)
		watch := fsm.WithObserver(func(_ context.Context, o fsm.Observation) {
			if len(p.requests)-before > p.requestBound() {
				t.Fatalf("more than %d requests for one prompt", p.requestBound())
			}
			if o.Kind == fsm.ObserveRecord && o.Record.Seq == p.CancelAt {
				cancel()
			}
		})
		var err error
		if i == 0 {
			result, err = agent.Run(ctx, prompt, watch, p.listen(), p.attachTo(prompt), fsm.WithRunID("run"))
		} else {
			result, err = agent.Resume(ctx, result.Journal, watch, p.listen(), p.attachTo(prompt), fsm.WithPrompt(prompt))
		}
		cancel()
		mustEnd(t, result, err)
	}
	return result
}

func mustEnd(t tb, result fsm.Result, err error) {
	t.Helper()
	ended, isEnd := errors.AsType[*fsm.Error](err)
	done := err == nil && result.State == "DONE" && result.Reason == "completed"
	failed := isEnd && result.State == "ERRS" && ended.Reason == result.Reason && result.Reason != "completed"
	if !done && !failed {
		t.Fatalf("the run did not end: state %s, reason %q, error %v", result.State, result.Reason, err)
	}
}

// timeless returns records as JSON, without what differs between two like runs.
func timeless(t tb, records []fsm.Record) (lines []string) {
	for _, rec := range records {
		rec.Time, rec.Resumed, rec.Elapsed = time.Time{}, false, 0
		lines = append(lines, toJSON(t, rec))
	}
	return lines
}
