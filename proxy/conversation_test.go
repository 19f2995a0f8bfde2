package proxy

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
)

func TestARetriedRequestCountsOnce(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		r, model := scripted(t, Options{}, look)
		c := r.client(m).say("Go.").steps(2)
		for range 8 {
			_, err := c.ask()
			must(t, err)
		}
		want(t, "notices", strings.Count(lastSeen(model), notice), 0)
		want(t, "verdicts", r.verdicts(), "3 notice")
		answer, err := c.work()
		must(t, err)
		wantIn(t, answer, halted)
		want(t, "calls", len(c.ran), 6)
	})
}

func TestARetryGetsTheModelsArgumentsAndNotTheJournals(t *testing.T) {
	const secret = "sk-0123456789abcdefghijklmn"
	t.Setenv("OPENAI_API_KEY", secret)
	for _, opts := range [][]openai.Option{nil, {openai.WithHeader(runHeader, "a")}} {
		r, _ := scripted(t, Options{Policy: policy(t, noPaying)}, llmtest.Say("Hello."), llmtest.Call("look", `{"key":"`+secret+`"}`))
		c := r.client(modes[0], opts...).say("Hi.")
		c.history = append(c.history, llm.Message{Role: llm.Assistant, Text: "An example."})
		c.run("Hi.")
		c.history = append(c.history, llm.Message{Role: llm.User, Text: "More."}, llm.Message{Role: llm.Assistant, Text: "Made up."})
		c.say("Go.").between = r.restart
		for range 2 {
			reply, err := c.ask()
			must(t, err)
			wantIn(t, reply.Calls[0].Args, secret)
		}
	}
}

func TestTwinsPartOnceTheirRepliesDiffer(t *testing.T) {
	r, _ := scripted(t, Options{}, llmtest.Say("One."), llmtest.Say("Two."))
	for _, answer := range []string{"One.", "Two."} {
		c := r.client(modes[0]).say("Hi.")
		c.history = append(c.history, llm.Message{Role: llm.Assistant, Text: "An example."})
		want(t, "answer", c.run("Go."), answer)
	}
	want(t, "journals", len(r.runs()), 2)
}

// numbered makes the same call for ever, under ids that depend on the history alone.
var numbered = llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
	return llm.Reply{Calls: []llm.Call{{ID: fmt.Sprint("call_", len(req.Messages)), Name: "look", Args: "{}"}}}, nil
})

func TestConversationsThatBeginAlikeStayApart(t *testing.T) {
	for _, model := range []llm.Model{llmtest.Script(look), numbered} {
		r := serving(t, Options{}, model)
		var clients sync.WaitGroup
		for i := range 12 {
			clients.Go(func() {
				c := r.client(modes[i%2])
				wantIn(t, c.run("Go."), halted)
				want(t, "calls", len(c.ran), 6)
			})
		}
		clients.Wait()
		want(t, "warnings", r.warned(), "")
		if runs := len(r.runs()); runs != 12 && fmt.Sprintf("%T", model) != "llm.ModelFunc" {
			t.Errorf("there are %d journals", runs)
		}
	}
}

func TestARepeatedRunIsJudgedAfresh(t *testing.T) {
	r := serving(t, Options{}, numbered)
	want(t, "answer", strings.HasPrefix(r.client(modes[0]).run("Go."), halted), true)
	r.options.Policy = policy(t, "loop: {enable: false}")
	r.restart()
	want(t, "answer", r.client(modes[0]).run("Go."), "still going")
	want(t, "journals", len(r.runs()), 2)
}

func TestARewindTakesTurnsFromTheModelButUndoesNothing(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		o := Options{Checks: []string{failsOnce}, Dir: t.TempDir(), Policy: policy(t, "budget: {steps: 9}")}
		r, model := scripted(t, o, llmtest.Say("Done."), look)
		c := r.client(m).say("Go.").steps(5)
		c.between = r.restart
		c.history = c.history[:1+2*3]
		c.steps(1)
		want(t, "notices", strings.Count(lastSeen(model), notice), 1)
		wantIn(t, lastSeen(model), "two tests fail")
		answer, err := c.work()
		must(t, err)
		wantIn(t, answer, "budget.steps is spent")
		want(t, "calls", len(c.ran), 8)
		want(t, "journals", len(r.runs()), 1)
	})
}

func TestDiskGrowsWithAChatThatIsOftenRewound(t *testing.T) {
	r := serving(t, Options{}, llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		return llm.Reply{Text: "About " + req.Messages[len(req.Messages)-1].Text}, nil
	}))
	c := r.client(modes[0])
	for i := 1; i <= 40; i++ {
		c.run(fmt.Sprint("Question ", i))
		if i%5 == 0 {
			c.history = c.history[:len(c.history)-4]
		}
	}
	want(t, "journals", len(r.runs()), 1)
}

func TestAStatusLineIsNoPrompt(t *testing.T) {
	for _, m := range modes[2:8] { // our clients of Chat Completions and Ollama put a reply before such a line
		r, _ := scripted(t, Options{}, look)
		c := r.haltingWithError().client(m, openai.WithReasoningEffort("")).say("Go.").steps(1)
		c.between = r.restart
		sent := 0
		step := func() error {
			sent++
			at := len(c.history)
			_, err := c.say(fmt.Sprintf("[%d] Status: all is well", sent)).step()
			c.history = slices.Delete(c.history, at, at+1)
			return err
		}
		for sent < 20 && step() == nil {
		}
		want(t, "calls after the first line, which nothing tells from a prompt", len(c.ran)-1, 6)
		wantIn(t, fmt.Sprint(step()), halted)
		must(t, func() error { _, err := c.say("Try again.").ask(); return err }())
	}
}

func TestStatusLinesMayVaryOrBeSeveral(t *testing.T) {
	for name, linesAt := range map[string]func(step int) []string{
		"two":    func(step int) []string { return []string{fmt.Sprint("Step ", step), fmt.Sprint("Time ", step)} },
		"varied": func(step int) []string { return []string{string(rune('a'+step)) + " is left"} },
	} {
		r, _ := scripted(t, Options{}, look)
		c := r.haltingWithError().client(modes[2], openai.WithReasoningEffort("")).say("Go.").steps(1)
		c.between = r.restart
		step := func(n int) error {
			at := len(c.history)
			for _, line := range linesAt(n) {
				c.say(line)
			}
			_, err := c.step()
			c.history = slices.Delete(c.history, at, at+len(linesAt(n)))
			return err
		}
		for n := 0; n < 10 && step(n) == nil; n++ {
		}
		wantIn(t, name+fmt.Sprint(step(11)), halted)
		c.say("Try again.")
		must(t, step(12))
	}
}

func TestAHaltInTheClientsPastIsNoNews(t *testing.T) {
	var news atomic.Int64
	o := Options{OnNewHalt: func(string, *fsm.Error) { news.Add(1) }}
	r, _ := scripted(t, o, look)
	c := r.client(modes[0])
	wantIn(t, c.run("Go."), halted)
	c.history = c.history[:len(c.history)-1]
	c.steps(1)
	want(t, "news of a halt that two requests met", news.Load(), 1)

	elsewhere, _ := scripted(t, o, llmtest.Say("Hello."))
	c.model = elsewhere.client(modes[0], openai.WithReasoningEffort("")).model
	c.run("Say hello.")
	wantIn(t, elsewhere.verdicts(), "halt")
	want(t, "news after that history was sent to another proxy", news.Load(), 1)
}

func TestANamedRunNeedsNoIDs(t *testing.T) {
	r, _ := scripted(t, Options{}, look)
	c := r.client(modes[0], openai.WithHeader(runHeader, "job 7"))
	c.between = func() {
		c.history = append(c.history[:1:1], c.history[max(1, len(c.history)-4):]...)
		for _, message := range c.history {
			for i := range message.Calls {
				message.Calls[i].ID = "mine"
			}
		}
	}
	wantIn(t, c.run("Go."), halted)
	want(t, "verdicts", r.verdicts(), "3 notice, 4 notice, 5 notice, 6 notice, 6 halt")
}

func TestAHistoryFromElsewhereIsTakenUp(t *testing.T) {
	r, model := scripted(t, Options{Checks: []string{"false"}}, look)
	c := r.client(modes[0]).say("Hello.")
	c.history = append(c.history, llm.Message{Role: llm.Assistant, Text: "Hello."})
	c.say("Go.")
	for i := range 9 {
		c.history = append(c.history, llm.Message{Role: llm.Assistant, Calls: []llm.Call{{ID: "same", Name: "look"}}},
			llm.Message{Role: llm.Tool, Results: []llm.Result{{Text: "nothing"}}})
		reply, err := c.ask()
		must(t, err)
		want(t, fmt.Sprint("halt after call ", i+1), strings.Contains(reply.Text, halted), i+1 >= 6)
		want(t, "notices", strings.Count(lastSeen(model), notice), max(min(i+1, 5)-2, 0))
	}
}

func TestAClientMayEditItsHistory(t *testing.T) {
	for name, edit := range map[string]func([]llm.Message) []llm.Message{
		"a window": func(history []llm.Message) []llm.Message {
			return append(history[:1:1], history[max(1, len(history)-4):]...)
		},
		"cleared results": func(history []llm.Message) []llm.Message {
			if n := len(history) - 3; n > 0 {
				history[n].Results = []llm.Result{{Text: "[cleared]"}}
			}
			return history
		},
	} {
		r, model := scripted(t, Options{}, look)
		c := r.client(modes[0])
		c.between = func() { c.history = edit(c.history) }
		wantIn(t, c.run("Go."), halted)
		want(t, name, r.verdicts(), "3 notice, 4 notice, 5 notice, 6 notice, 6 halt")
		wantIn(t, lastSeen(model), "called 4 times", "called 5 times")
	}
}

func TestARequestOfTheClientsOwnKeepsNoticesAndIsNoStep(t *testing.T) {
	r, model := scripted(t, Options{}, look)
	c := r.client(modes[4]).say("Go.").steps(4)
	_, err := c.say("[SUGGESTION MODE: What comes next?]").ask()
	must(t, err)
	wantIn(t, lastSeen(model), "called 3 times")
	want(t, "verdicts", r.verdicts(), "3 notice, 4 notice")
}

func TestSubAgentsStayApart(t *testing.T) {
	r := serving(t, Options{}, numbered)
	session := openai.WithHeader("x-claude-code-session-id", "s")
	parent, child := r.client(modes[5], session).say("Go."), r.client(modes[5], session, openai.WithHeader("x-claude-code-agent-id", "a")).say("Go.")
	for range 4 {
		parent.steps(1)
		child.steps(1)
	}
	runs := r.runs()
	for i := range runs {
		runs[i] = slices.DeleteFunc(runs[i], func(rec fsm.Record) bool { return rec.Kind == fsm.EventNote }) // The parent notes its sub-agent.
	}
	if len(runs) != 2 || len(runs[0]) != len(runs[1]) {
		t.Errorf("there are %d journals", len(runs))
	}
}

func TestABudgetOutlastsCompaction(t *testing.T) {
	for _, keepsLastStep := range []bool{false, true} {
		at := func(n int) llmtest.Turn { return llmtest.Call("look", fmt.Sprintf(`{"at":%d}`, n)) }
		r, _ := scripted(t, Options{Policy: policy(t, "budget: {steps: 4}")}, at(1), at(2), llmtest.Say("Summary."), at(3), at(4), at(5))
		c := r.client(modes[2], openai.WithHeader("thread-id", "t"))
		c.between = r.restart
		c.say("Go.").steps(2)
		last := c.history[len(c.history)-2:]
		want(t, "summary", c.run("CRITICAL: Respond with TEXT ONLY"), "Summary.")
		c.history = nil
		c.say("Go.").say("So far: Summary.")
		if keepsLastStep {
			c.history = slices.Concat(c.history, last)
		}
		answer, err := c.work()
		must(t, err)
		wantIn(t, answer, "budget.steps is spent")
		want(t, "calls", len(c.ran), 4)
		want(t, "verdicts", r.verdicts(), "4 halt")
	}
}

func TestProxiesCanShareAStore(t *testing.T) {
	r, model := scripted(t, Options{Store: new(memoryStore), Policy: policy(t, "nudge: {on_finish: true}")}, look, llmtest.Say("Done."), look)
	other, err := New(r.options)
	must(t, err)
	c := r.client(modes[5])
	c.between = func() { other = r.handler.Swap(other) }
	wantIn(t, c.run("Go."), "that answer stands")
	onlyGrew(t, model)
	must(t, other.Close())
}

func TestABrokenStoreStopsOnlyASafetyRule(t *testing.T) {
	broken := journal.Folder(filepath.Join(os.DevNull, "journals"))
	r, _ := scripted(t, Options{Store: broken}, look)
	wantIn(t, r.client(modes[1]).run("Go."), halted)
	wantIn(t, r.warned(), "not a directory")

	r, _ = scripted(t, Options{Store: broken, Policy: policy(t, "tools: {pay: {approval: true}}")}, look)
	c := r.client(modes[1])
	if _, err := c.say("Go.").work(); err == nil || len(c.ran) > 0 {
		t.Errorf("%d calls ran, and the error is %v", len(c.ran), err)
	}
}

func TestAConversationOutlastsItsJournal(t *testing.T) {
	r, _ := scripted(t, Options{Policy: policy(t, approval)}, llmtest.Say("Done."))
	c := r.client(modes[0])
	c.run("Go.")
	paths, _ := filepath.Glob(filepath.Join(r.dir, "*.jsonl"))
	must(t, os.Remove(paths[0]))
	want(t, "answer", c.run("Go on."), "Done.")
	want(t, "journals", len(r.runs()), 1)
}

// Ollama's client for Python drops the ids of calls, and Gemini CLI makes its own.
func TestAClientThatKeepsNoIDsIsGuarded(t *testing.T) {
	for _, m := range modes[6:] {
		for _, makesUp := range []bool{false, true} {
			mixed := llmtest.Turn{Reply: llm.Reply{Calls: []llm.Call{{Name: "pay", Args: "{}"}, {Name: "look", Args: `{"at":1}`}}}}
			r, model := scripted(t, Options{Policy: policy(t, "rules: [{tool: pay, action: deny}]")}, mixed, look)
			c := r.client(m)
			c.between = func() {
				r.restart()
				for i, message := range c.history {
					for j := range message.Calls {
						message.Calls[j].ID = map[bool]string{true: fmt.Sprint("own-", i, "-", j)}[makesUp]
					}
				}
			}
			wantIn(t, c.run("Go."), halted)
			wantIn(t, lastSeen(model), "call: pay", notice)
			wantIn(t, r.verdicts(), "1 deny", "halt")
			want(t, "it paid", slices.Contains(c.ran, "pay{}"), false)
			onlyGrew(t, model)
		}
	}
}
