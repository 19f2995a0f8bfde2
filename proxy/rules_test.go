package proxy

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	_ "github.com/agentfsm/agentfsm/guards/when"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
)

const capOf500 = `rules: [{tool: pay, when: 'sum(calls("pay").map(c, c.args.sum)) + args.sum > 500', action: deny}, {tool: fail, action: halt}]`

// obedient makes the call that a prompt spells out, as in `pay {"sum":1}`.
var obedient = llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
	tool, args, isCall := strings.Cut(req.Messages[len(req.Messages)-1].Text, " {")
	if !isCall {
		return llm.Reply{Text: "Done."}, nil
	}
	return llm.Reply{Calls: []llm.Call{{Name: tool, Args: "{" + args}}}, nil
})

func (c *client) pays(sum int) bool {
	c.ran = nil
	c.run(fmt.Sprintf(`pay {"sum":%d}`, sum))
	return len(c.ran) > 0
}

func (r *rig) subAgent(name, parent string) *client {
	return r.client(modes[0], openai.WithHeader(runHeader, name), openai.WithHeader(parentHeader, parent))
}

func TestACapOutlastsRestartsWindowsAndRewinds(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		r := serving(t, Options{Policy: policy(t, capOf500)}, obedient)
		c := r.client(m, openai.WithReasoningEffort(""), openai.WithHeader(runHeader, "a"))
		c.between = r.restart
		want(t, "200", c.pays(200), true)
		want(t, "400", c.pays(200), true)
		c.history = c.history[:4]
		want(t, "600 after a rewind", c.pays(200), false)
		c.history = nil
		want(t, "600 in a window", c.pays(200), false)
		want(t, "500", c.pays(100), true)
		want(t, "journals", len(r.runs()), 1)
	})
}

func TestARetryIsNotDeniedForTheCallThatItLost(t *testing.T) {
	c := serving(t, Options{Policy: policy(t, capOf500)}, obedient).client(modes[0])
	c.run("look {}")
	for range 3 {
		reply, err := c.say(`pay {"sum":400}`).ask()
		must(t, err)
		want(t, "calls", len(reply.Calls), 1)
		c.history = c.history[:len(c.history)-1]
	}
	want(t, "400", c.pays(400), true)
	want(t, "500", c.pays(100), true)
	want(t, "501", c.pays(1), false)
}

func TestSubAgentsShareTheirRunsHistory(t *testing.T) {
	r := serving(t, Options{Policy: policy(t, capOf500)}, obedient)
	lead, first, below := r.subAgent("lead", ""), r.subAgent("first", "lead"), r.subAgent("below", "first")
	want(t, "100", lead.pays(100), true)
	want(t, "501 in a sub-agent", first.pays(401), false)
	want(t, "300", below.pays(200), true)
	r.restart()
	want(t, "501 in the run", lead.pays(201), false)

	first.say(`pay {"sum":150}`).steps(1)
	want(t, "501 with an open call", below.pays(51), false)
	first.steps(1)
	want(t, "500, which counts that call once", below.pays(50), true)
	want(t, "another run's", r.subAgent("other", "").pays(500), true)
	want(t, "journals", len(r.runs()), 4)
}

// slowStore takes so long to write a reply that others are judged meanwhile.
type slowStore struct{ journal.Folder }

type slowJournal struct{ fsm.Journal }

func (s slowStore) Journal(id string) fsm.Journal { return slowJournal{s.Folder.Journal(id)} }

func (j slowJournal) Append(ctx context.Context, rec fsm.Record) error {
	if rec.Reply != nil {
		time.Sleep(30 * time.Millisecond)
	}
	return j.Journal.Append(ctx, rec)
}

func TestSubAgentsCannotPassACapTogetherOnAnyReplica(t *testing.T) {
	const agents = 6
	var arrived sync.WaitGroup
	arrived.Add(agents)
	var requests, released atomic.Int64
	r := serving(t, Options{Policy: policy(t, capOf500), Store: slowStore{journal.Folder(t.TempDir())}}, llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if n := requests.Add(1); n > 1 && n <= 1+agents {
			arrived.Done()
			arrived.Wait()
		}
		return obedient(ctx, req)
	}))
	r.subAgent("lead", "").say("look {}").steps(1)
	var clients sync.WaitGroup
	for i := range agents {
		replica := []*rig{r, newRig(t, r.options.Upstream, r.options)}[i%2]
		clients.Go(func() {
			reply, _ := replica.subAgent(fmt.Sprint(i), "lead").say(`pay {"sum":300}`).ask()
			released.Add(int64(len(reply.Calls)))
		})
	}
	clients.Wait()
	want(t, "calls", released.Load(), 1)
}

func TestARuleThatHaltsASubAgentHaltsItsRun(t *testing.T) {
	r := serving(t, Options{Policy: policy(t, capOf500)}, obedient)
	lead := r.subAgent("lead", "").say("look {}").steps(1)
	wantIn(t, r.subAgent("helper", "lead").run("fail {}"), halted)
	answer, err := lead.work()
	must(t, err)
	wantIn(t, answer, "a sub-agent was halted")
	want(t, "after a new prompt", lead.pays(1), true)
}

func TestAPathRuleHoldsThroughALinkInTheAgentsFolder(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "private"), 0o700))
	if err := os.Symlink("private", filepath.Join(dir, "public")); err != nil {
		t.Skip(err)
	}
	c := serving(t, Options{Dir: dir, Policy: policy(t, `rules: [{tool: look, args: {path: "^private/"}, action: deny}]`)}, obedient).client(modes[0])
	c.run(`look {"path":"public/a"}`)
	want(t, "calls", len(c.ran), 0)
}

func TestARuleThatFitsNothingIsReportedOnce(t *testing.T) {
	const request = `{"messages":[],"tools":[{"type":"function","function":{"name":"pay","parameters":{"properties":{"sum":{}}}}}]}`
	rules := "rules: [{tool: pya, action: deny}, {tool: pay, args: {amount: x}, action: deny}, {tool: Pay, args: {sum: x}, action: deny}]"
	r, _ := recording(t, Options{Policy: policy(t, rules)}, playing(t, llmtest.Say("Done.")))
	r.post(chatPath, request)
	r.post(chatPath, request)
	wantIn(t, r.warned(), "rules.0.tool", "rules.1.args")
	want(t, "warnings", strings.Count(r.warned(), "matches nothing"), 2)
}

func TestNewRulesKnowWhatCameBeforeThem(t *testing.T) {
	r := serving(t, Options{}, obedient)
	c := r.client(modes[0])
	want(t, "400", c.pays(400), true)
	r.options.Policy = policy(t, capOf500)
	r.restart()
	want(t, "600", c.pays(200), false)
	want(t, "500", c.pays(100), true)
}

func TestNewRulesKnowWhatTheWholeFamilyDidBeforeThem(t *testing.T) {
	for _, before := range []string{"{}", `rules: [{tool: look, when: 'calls("wait") != []', action: deny}]`} {
		for _, asker := range []string{"lead", "second"} {
			r := serving(t, Options{Policy: policy(t, before)}, obedient)
			agents := map[string]*client{"lead": r.subAgent("lead", ""), "first": r.subAgent("first", "lead"), "second": r.subAgent("second", "lead")}
			want(t, "100", agents["lead"].pays(100), true)
			want(t, "400", agents["first"].pays(300), true)
			agents["lead"].run("look {}")
			r.options.Policy = policy(t, capOf500)
			r.restart()
			want(t, asker+": 501", agents[asker].pays(101), false)
			want(t, asker+": 500", agents[asker].pays(100), true)
			want(t, "the first goes on", agents["first"].pays(1), false)
			want(t, "journals verify", len(r.runs()) > 1, true)
		}
	}
}

func TestACallThatWaitsForApprovalCountsForItsFamily(t *testing.T) {
	paused := make(chan struct{}, 1)
	o := Options{Policy: policy(t, "{"+capOf500+", "+approval+"}"), ApprovalTimeout: time.Minute, OnPause: func(string, []fsm.Effect) { paused <- struct{}{} }}
	r := serving(t, o, obedient)
	r.subAgent("lead", "").say("look {}").steps(1)
	first := inBackground(r.subAgent("first", "lead").say(`pay {"sum":300}`))
	<-paused
	select {
	case <-inBackground(r.subAgent("second", "lead").say(`pay {"sum":300}`)):
	case <-paused:
		t.Error("both calls wait, and would pass the cap if they were approved")
	}
	r.restart()
	<-first
}

func TestCallsThatWereMadeElsewhereCountThoughARuleForbidsThem(t *testing.T) {
	for _, action := range []string{"deny", "ask", "halt"} {
		rules := `rules: [{tool: look, action: ` + action + `}, {tool: pay, when: 'calls("look", {"n": 2}) != []', action: deny}]`
		for result, pays := range map[string]bool{"ok": false, "Error: no": true} {
			c := serving(t, Options{Policy: policy(t, rules)}, obedient).client(modes[0]).say("Go.")
			for _, n := range []string{"1", "2"} {
				c.history = append(c.history,
					llm.Message{Role: llm.Assistant, Calls: []llm.Call{{ID: n, Name: "look", Args: `{"n":` + n + `}`}}},
					llm.Message{Role: llm.Tool, Results: []llm.Result{{Text: result}}})
			}
			want(t, action+", "+result, c.pays(1), pays)
		}
	}
}

func TestAValueIsSeenInAnySystemMessage(t *testing.T) {
	turns := []llmtest.Turn{llmtest.Call("pay", `{"to":"ann"}`), llmtest.Say("Sorry.")}
	r, upstream := recording(t, Options{Policy: policy(t, "rules: [{tool: pay, when: '!seen(args.to)', action: deny}]")}, playing(t, turns...))
	r.post(chatPath, `{"tools":[{"name":"pay"}],"messages":[{"role":"system","content":"Be brief."},`+
		`{"role":"developer","content":"This is Ann."},{"role":"user","content":"Pay."}]}`)
	want(t, "denied", strings.Contains(upstream.last(), "not run"), false)
}
