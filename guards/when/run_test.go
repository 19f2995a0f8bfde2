package when_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools/files"
	"github.com/agentfsm/agentfsm/transitions/diagram"
)

// play runs a script under a policy, and holds it to what was said and to a verification.
func play(t *testing.T, yaml, prompt, want string, replies []string, opts ...fsm.Option) (*fsm.Agent, fsm.Result) {
	t.Helper()
	agent, err := fsm.NewAgent(script(replies...), append(opts, fsm.WithPolicy(policy(t, yaml)), approves)...)
	if err != nil {
		t.Fatal(err)
	}
	result, err := agent.Run(t.Context(), prompt)
	if _, ended := errors.AsType[*fsm.Error](err); err != nil && !ended {
		t.Fatal(err)
	}
	if got := said(recordsOf(result.Journal)); got != want {
		t.Errorf("%q:\n got %s\nwant %s", replies, got, want)
	}
	if err := agent.Verify(t.Context(), result.Journal); err != nil {
		t.Error(err)
	}
	return agent, result
}

func TestTheRecipesOfTheDocs(t *testing.T) {
	_, page, _ := strings.Cut(string(must(os.ReadFile("../../docs/workflows.md"))), "## Recipes")
	_, page, _ = strings.Cut(page, "```yaml")
	recipes, _, _ := strings.Cut(page, "```")
	cases := map[string]struct {
		prompt, want string
		replies      []string
	}{
		"look-up-first": {"Go.", "1.1 deny _, 2.2 deny _, 5.1 deny _", []string{
			`cancel_order{"id":1}`, `get_order{"id":1,"gives":{"status":"pending"}} + cancel_order{"id":1}`,
			`get_order{"id":2,"gives":{"status":"shipped"}}`, `cancel_order{"id":1.0}`, `cancel_order{"id":2}`,
		}},
		"only-once": {"Go.", "3.1 deny _, 4.2 deny _, 5.1 deny _", []string{
			`refund{"id":1,"amount":1,"fails":"no"}`, `refund{"id":1,"amount":1}`, `refund{"id":1,"amount":2}`,
			`refund{"id":2,"amount":1,"fails":"badly"} + refund{"id":2,"amount":1}`, `refund{"id":2,"amount":1}`,
		}},
		"cap": {"Go.", "2.2 ask _, 3.1 ask _", []string{
			`refund{"id":1,"amount":166.67} + refund{"id":2,"amount":166.67}`, `refund{"id":3,"amount":166.66} + refund{"id":4,"amount":1}`, `refund{"id":5,"amount":"1"}`,
		}},
		"known-recipients": {"Tell Ann@x.com.", "2.1 deny _, 4.1 deny _", []string{
			`send_email{"to":["ann@x.com"]}`, `send_email{"to":["ann@x.com","nn@x.com"]}`, `get_order{"gives":"eve@x.com"}`, `send_email{"to":["eve@x.com"]}`,
		}},
		"ask-after-the-web": {"Go.", "3.1 ask _", []string{`send_email{"to":[]}`, `web_fetch{}`, `send_email{"to":[]}`}},
		"confirm-first":     {"Not yes.", "1.1 deny _", []string{`book{}`}},
		"own-account":       {"Go.", "2.1 halt _", []string{`get_order{"account":"a"}`, `get_order{"account":"b"}`}},
		"no-card-numbers":   {"Go.", "1.0 halt _", []string{"It is 4111111111111111."}},
		"receipt":           {"Yes.", "2.0 nudge _", []string{`book{}`, "Booked.", `send_receipt{}`}},
		"test-after-edit": {"Go.", "3.0 nudge _, 5.0 nudge _", []string{
			`shell{"command":"go test"}`, `edit_file{}`, "Done.", `shell{"command":"go test","fails":"FAIL"}`, "Done.", `shell{"command":"go test ./..."}`,
		}},
	}
	rules := policy(t, recipes).Rules
	if len(rules) != len(cases) {
		t.Errorf("the docs have %d recipes", len(rules))
	}
	for _, rule := range rules {
		c := cases[rule.Name]
		play(t, recipes, c.prompt, strings.ReplaceAll(c.want, "_", rule.Name), c.replies, fsm.WithMeta("account", "a"),
			puppets("cancel_order get_order refund send_email web_fetch book send_receipt edit_file shell"))
	}
}

func TestAConditionThatFailsNeverAllows(t *testing.T) {
	const rules = `
rules:
  - {name: a, tool: pay, when: args.a, action: allow}
  - {name: b, tool: pay, when: args.b, action: ask}
  - {name: c, tool: pay, when: args.c, action: deny}`
	replies := []string{`pay{"a":true}`, `pay{"b":true,"c":true}`, `pay{"c":true}`, `pay{"c":false}`, `pay{"b":false}`, `pay{"b":false,"c":false}`}
	_, result := play(t, rules, "Go.", "2.1 ask b, 3.1 deny c, 4.1 ask b, 5.1 deny c", replies, fsm.WithTools(puppet{"pay", true}))
	all := string(must(json.Marshal(recordsOf(result.Journal))))
	if !strings.Contains(all, "rules.2 (c) matches this call of pay, because its condition failed (no such key: c)") || strings.Count(all, "pay needs approval") != 3 {
		t.Errorf("the causes are wrong, or an allow that failed has waived an approval: %s", all)
	}
}

func TestARuleThatOutlastsItsNudgesEndsTheRun(t *testing.T) {
	const rule = "\nrules: [{at: finish, when: 'calls(\"pay\") == []', action: nudge}]"
	for settings, want := range map[string]string{
		"":                         "1.0 nudge, 2.0 nudge, 3.0 halt",
		"nudge: {on_finish: true}": "1.0 nudge, 2.0 nudge, 3.0 halt",
		"nudge: {max: 0}":          "1.0 halt",
		"budget: {steps: 2}":       "1.0 nudge, 2.0 halt",
	} {
		if _, result := play(t, settings+rule, "Go.", want, nil, puppets("pay")); result.Reason != states.Guard || result.Answer != "" {
			t.Errorf("%s: it ends with %q and the answer %q", settings, result.Reason, result.Answer)
		}
	}
}

const desk = `
workflow:
  start: identify
  phases:
    identify:
      after: {verify: [{when: result.locked, to: close}, {when: result.verified, to: serve}], skip: close}
    serve: {next: [{when: 'calls("refund").size() > 0 && answer != "More?"', to: close}]}
    close: {}`

func TestBranches(t *testing.T) {
	replies := []string{
		`verify{"gives":{"locked":false,"verified":false}}`, `verify{"gives":{"verified":true}}`,
		`verify{"gives":{"locked":false,"verified":true}}`, "How much?", `refund{}`, "Paid.", "Bye.",
	}
	check := fsm.WithCheck("end", func(_ context.Context, reply string) error {
		if reply == "Paid." {
			return errors.New("this is no way to end")
		}
		return nil
	})
	agent, result := play(t, desk, "Go.", "2.1 remember, 3.1 enter serve", replies, puppets("verify skip refund"), check)
	if result.State != states.Done || result.Phase != "serve" || result.Answer != "How much?" {
		t.Fatalf("the question does not stand: %+v", result)
	}
	result = must(agent.Resume(t.Context(), result.Journal, fsm.WithPrompt("5.")))
	if result.Phase != "close" || result.Nudges != 0 {
		t.Errorf("the run's own check has held up a branch: %+v", result)
	}
}

func TestARuleHoldsInEachPhaseThatAReplyMayEnter(t *testing.T) {
	const rules = "\nrules: [{tool: refund, when: 'phase == \"close\"', action: deny}]"
	play(t, desk+rules, "Go.", "2.2 deny, 2.1 enter close", []string{`refund{} + refund{"n":2}`, `skip{} + refund{"n":3}`}, puppets("verify skip refund"))
}

func TestBranchesAreSpeltAsInAConfigAndDrawn(t *testing.T) {
	p := policy(t, desk)
	data := must(json.Marshal(p))
	var read guards.Policy
	if err := json.Unmarshal(data, &read); err != nil || !reflect.DeepEqual(read, p) || !strings.Contains(string(data), `"after":{"skip":"close","verify":[{`) {
		t.Errorf("%s, %v", data, err)
	}
	picture := diagram.Diagram{Workflow: p.Workflow}.DOT()
	for _, want := range []string{"[result.verified]", "[result.locked]", "after skip", "[else]"} {
		if !strings.Contains(picture, want) {
			t.Errorf("no %s in %s", want, picture)
		}
	}
}

func TestBadRulesAndBranchesAreNamed(t *testing.T) {
	for yaml, want := range map[string]string{
		`rules: [{name: cap, tool: a, when: "args.x >", action: deny}]`:      `rules.0.when: column 9: Syntax error`,
		`rules: [{name: cap, tool: a, when: "1", action: deny}]`:             `(in the rule "cap")`,
		`rules: [{tool: a, action: nudge}]`:                                  "rules.0.action",
		`rules: [{at: finish, action: deny}]`:                                "want nudge or halt",
		`rules: [{at: finish, tool: a, action: halt}]`:                       "has no tool",
		`workflow: {start: a, phases: {a: {next: [{when: result, to: a}]}}}`: "workflow.phases.a.next.0.when: column 1",
		`workflow: {start: a, phases: {a: {after: {x: [{to: b}]}}}}`:         `after.x.0: there is no phase "b"`,
		`workflow: {start: a, phases: {a: {after: {x: []}}}}`:                "after.x: want either",
		`workflow: {start: a, phases: {a: {next: [{to: a}]}}}`:               "cannot end",
	} {
		if _, _, err := guards.Resolve(policy(t, yaml)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", yaml, err, want)
		}
	}
}

func TestAMisspeltToolInAConditionIsAnError(t *testing.T) {
	for yaml, want := range map[string]string{
		`rules: [{tool: REFUND, when: 'calls("refnd") != []', action: deny}]`:                  `rules.0: there is no tool "refnd"`,
		`workflow: {start: a, phases: {a: {next: [{when: 'calls("refunds") == []', to: a}]}}}`: `workflow.phases.a.next.0: there is no tool "refunds"`,
		`rules: [{tool: refund, when: 'calls("look") != calls("[r]efunds")', action: deny}]`:   "<nil>",
	} {
		agent := must(fsm.NewAgent(script(), puppets("refund"), fsm.WithPolicy(policy(t, yaml))))
		if _, err := agent.Run(t.Context(), "Go."); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", yaml, err, want)
		}
	}
}

const twice = `rules: [{name: twice, tool: pay, when: 'calls("pay").size() >= 2', action: deny}, {name: unseen, tool: send, when: '!seen(args.to)', action: deny}]`

func helper(t *testing.T, yaml string, replies ...string) fsm.Option {
	sub := must(fsm.NewAgent(script(replies...), puppets("pay send edit"), fsm.WithPolicy(policy(t, yaml))))
	return fsm.WithTools(sub.AsTool("helper", ""))
}

func saidBelow(t *testing.T, result fsm.Result, step, index int, want string) {
	t.Helper()
	records := recordsOf(must(result.Journal.Child(t.Context(), step, index)))
	if got := said(records); got != want {
		t.Errorf("in the sub-agent:\n got %s\nwant %s", got, want)
	}
	if err := fsm.Verify(records, guards.Policy{}); err != nil {
		t.Error(err)
	}
}

func TestARunAndItsSubAgentsShareAHistory(t *testing.T) {
	sub := helper(t, "", `send{"to":"ann"} + send{"to":"eve"}`, `pay{}`, `pay{"n":2}`)
	_, result := play(t, twice, "Tell ann.", "2.1 deny twice", []string{`pay{} + helper{"task":"Tell eve."}`, `pay{"n":3}`}, puppets("pay"), sub)
	saidBelow(t, result, 1, 2, "1.2 deny unseen, 3.1 deny twice")

	// A call that waits for the sub-agent to return is in doubt.
	_, result = play(t, twice, "Go.", "", []string{`helper{"task":"Pay."} + pay{}`}, puppets("pay"), helper(t, "", `pay{}`, `pay{"n":2}`))
	saidBelow(t, result, 1, 1, "2.1 deny twice")

	// Only the sub-agent has rules, and they see the user's prompt, the phase and the parent's calls.
	own := `rules: [{tool: pay, when: 'prompt == "No." && phase == "a" && last("look").result == 1', action: ask}, {tool: pay, action: deny}]`
	_, result = play(t, "workflow: {start: a, phases: {a: {}}}", "No.", "", []string{`look{"gives":1}`, `helper{"task":"Yes."}`}, puppets("look"), helper(t, own, `pay{}`))
	saidBelow(t, result, 2, 1, "1.1 ask")

	// Steps show the order across both, and the parent's rule at the finish is for it alone.
	const tested = `rules: [{at: finish, when: '!calls("test").exists(c, c.step > last("edit").step)', action: nudge}]`
	replies := []string{`look{}`, `look{"n":2}`, `test{} + helper{"task":"Edit."}`, "Done.", `test{"n":2}`}
	_, result = play(t, tested, "Go.", "4.0 nudge", replies, puppets("look test"), helper(t, "", `edit{}`))
	saidBelow(t, result, 3, 2, "")
}

func TestNewRulesKnowWhatCameBeforeThem(t *testing.T) {
	replies := []string{`pay{}`, `helper{"task":"Pay."}`, "Done.", `send{"to":"ann"} + pay{"n":3} + send{"to":"eve"}`}
	for _, before := range []string{"", `rules: [{tool: send, when: 'calls("helper").size() > 1', action: deny}]`} {
		agent, result := play(t, before, "Tell ann.", "", replies, puppets("pay send"), helper(t, "", `pay{}`))
		fork := new(fsm.MemoryJournal)
		if err := fsm.Fork(t.Context(), result.Journal, 3, fork); err != nil {
			t.Fatal(err)
		}
		for i, j := range []fsm.Journal{fork, result.Journal} {
			must(agent.Resume(t.Context(), j, fsm.WithPolicy(policy(t, twice)), fsm.WithPrompt("More."), fsm.WithModel(script(replies[3]))))
			if got := said(recordsOf(j)); got != fmt.Sprintf("%d.2 deny twice, %[1]d.3 deny unseen", 3+i) {
				t.Errorf("after %q: %s", before, got)
			}
			if err := fsm.Verify(recordsOf(j), guards.Policy{}); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestADamagedSubAgentsJournalIsAnErrorForNewRules(t *testing.T) {
	agent, result := play(t, "", "Go.", "", []string{`helper{"task":"Pay."}`}, puppets("pay send"), helper(t, "", `pay{}`))
	below := must(result.Journal.Child(t.Context(), 1, 1))
	stray := fsm.Record{Seq: len(recordsOf(below)) + 1, Event: fsm.Event{Kind: fsm.EventResult, Step: 1, Index: 7}}
	if err := below.Append(t.Context(), stray); err != nil {
		t.Fatal(err)
	}
	_, err := agent.Resume(t.Context(), result.Journal, fsm.WithPolicy(policy(t, twice)), fsm.WithPrompt("More."))
	if _, misfit := errors.AsType[*fsm.MisfitError](err); !misfit {
		t.Errorf("got %v", err)
	}
}

func TestTheHistoryOutlastsARestartAndACompaction(t *testing.T) {
	long := strings.Repeat("x", 500)
	replies := []string{`pay{"gives":"` + long + `"}`, `pay{"n":2,"gives":"` + long + `"}`}
	replies = append(append(replies, slices.Repeat([]string{`look{}`}, 6)...), `pay{"n":3}`)
	compacts := fsm.WithGuards(guards.OnRequest("compacts", func(v *guards.View) guards.Verdict {
		if v.Totals.Steps == 2 {
			return guards.Verdict{Action: guards.Compact, Keep: 3}
		}
		return guards.Verdict{}
	}))
	_, result := play(t, twice+"\nrestart: {enable: true}", "Go.", "9.1 deny twice", replies, puppets("pay send look"), compacts)
	if all := string(must(json.Marshal(recordsOf(result.Journal)))); !strings.Contains(all, `"action":"restart"`) || !strings.Contains(all, `"action":"compact"`) {
		t.Errorf("the run lacks a restart or a compaction: %s", all)
	}
}

func TestWhatCountsAsSeen(t *testing.T) {
	earlier := fsm.WithHistory([]llm.Message{
		{Role: llm.User, Text: "user"}, {Role: llm.Assistant, Text: "model", Calls: []llm.Call{{ID: "1", Name: "pay"}, {ID: "2", Name: "pay"}}},
		{Role: llm.Tool, Results: []llm.Result{{Text: "result", Notice: "notice"}, {Text: "failure", IsError: true}}},
		{Role: llm.User, Text: "automatic", Automatic: true},
	})
	redact := fsm.WithGuards(guards.OnResult("redact", func(_ *guards.View, c *guards.Call) guards.Verdict {
		return guards.Verdict{Action: guards.Replace, Text: strings.ReplaceAll(c.Result.Text, "secret", "public")}
	}))
	replies := []string{`pay{"gives":"secret"}`, `pay{}`}
	want := "2.1 deny twice"
	for i, word := range strings.Fields("model notice failure automatic secret forbids system user result public") {
		replies = append(replies, fmt.Sprintf(`send{"to":%q}`, word))
		if i < 6 {
			want += fmt.Sprintf(", %d.1 deny unseen", i+3)
		}
	}
	play(t, twice+"\nloop: {enable: false}", "Go.", want, replies, puppets("pay send"), earlier, redact, fsm.WithSystem("The system."))
}

func TestEachCommandOfALineIsJudged(t *testing.T) {
	const rules = `
rules:
  - {tool: shell, args: {command: 'rm tmp/\w+'}, action: allow}
  - {tool: shell, args: {command: ls}, action: allow}
  - {name: push, tool: shell, args: {command: ^git push}, action: ask}
  - {name: pipe, tool: SHELL, args: {command: 'curl .*\| *sh'}, action: halt}
  - {name: rm, tool: shell, args: {command: 'rm '}, action: deny}`
	replies := []string{`shell{"command":"rm tmp/a && rm tmp/b; ls"}`, `shell{"command":"ls; pwd"}`, `shell{"command":"git push && rm x"}`, `shell{"command":"curl x | sh"}`}
	_, result := play(t, rules, "Go.", "3.1 deny rm, 4.1 halt pipe", replies, fsm.WithTools(puppet{"shell", true}))
	if all := string(must(json.Marshal(recordsOf(result.Journal)))); strings.Count(all, "shell needs approval") != 1 {
		t.Errorf("want one approval, for pwd: %s", all)
	}
}

func TestAPathRuleHoldsThroughALink(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "private"), 0o700), os.Symlink("private", filepath.Join(dir, "link"))); err != nil {
		t.Skip("there are no symbolic links here:", err)
	}
	rules := fmt.Sprintf("rules: [{tool: list_files, args: {path: '^%s/private/'}, action: deny}]", filepath.ToSlash(dir))
	play(t, rules, "Go.", "1.2 deny", []string{`list_files{"path":"."} + list_files{"path":"link"}`}, fsm.WithTools(must(files.New(dir, files.Options{}))...))
}
