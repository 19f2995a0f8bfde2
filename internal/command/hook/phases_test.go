package hook_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/states"
)

func call(tool string) use { return use{tool: tool, result: tool + " ran"} }

func TestRules(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		a := newAgent(t, client, "tools.Bash.approval=true", `rules=[
			{tool: Bash, args: {command: ls}, action: allow},
			{tool: Bash, args: {command: '^rm '}, action: deny, text: Keep it.},
			{tool: Bash, args: {command: push}, action: ask},
			{tool: 'deploy*', action: halt}]`)
		a.prompt("Go.") // which warns of the tools that the client lacks
		want(t, "an allowed call", a.reply(shell("ls", "a")), outcome{})
		if o := a.reply(shell("rm a", "")); !o.denied || !strings.Contains(o.told, "Keep it.") {
			t.Errorf("a denied call got %+v", o)
		}
		if o := a.reply(shell("git push", "")); o.asked != a.is(claude) || o.denied == a.is(claude) {
			t.Errorf("a call to ask about got %+v", o)
		}
		if o := a.reply(call("look"), call("deploy_all")); !o.denied || !strings.Contains(o.halt+o.shown, "rules.3 matches") {
			t.Errorf("a call that halts got %+v", o)
		}
		want(t, "the next call is denied", a.reply(call("look")).denied, true)
		records := a.records()
		want(t, "the end", records[len(records)-1].Reason, states.Guard)
	})
}

func TestASubAgentHasTheRulesAndNoPhases(t *testing.T) {
	a := newAgent(t, claude, "rules=[{tool: rm, action: deny}]", "workflow={start: a, phases: {a: {tools: [Agent]}}}")
	a.common["agent_id"] = "sub"
	want(t, "a call outside the phase", a.reply(call("look")), outcome{})
	want(t, "a call against a rule is denied", a.reply(call("rm")).denied, true)
}

func TestPhases(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		a := newAgent(t, client, `workflow={start: plan, phases: {
			plan: {prompt: Think first., tools: [look], next: edit},
			edit: {prompt: Change it., tools: [edit], check: cat made, next: ship},
			ship: {prompt: Ship it., approval: true}}}`)
		tells := func(o outcome, text string) {
			t.Helper()
			if !strings.Contains(o.told+o.halt+o.shown, text) {
				t.Fatalf("got %+v, want %q", o, text)
			}
		}
		tells(a.prompt("Fix it."), "Think first.")
		want(t, "an edit while planning is denied", a.reply(call("edit")).denied, true)
		want(t, "a look", a.reply(call("look")), outcome{})
		tells(a.stop("A plan."), "Change it.")
		want(t, "an edit", a.reply(call("edit")), outcome{})
		tells(a.stop("Changed."), "cat: made")
		writeFile(t, filepath.Join(a.cwd, "made"), "")

		for _, prompt := range []string{"I do not approve", " Approve.\n"} {
			o := a.stop("Changed now.")
			want(t, "nudged into a phase that needs approval", o.nudged, false)
			tells(o, `the phase "ship" needs approval`)
			want(t, "a call during the pause is denied", a.reply(call("edit")).denied, true)
			want(t, "a stop during the pause", a.stop("Waiting."), outcome{})
			a.send("SessionEnd", nil)
			approved := strings.Contains(a.prompt(prompt).told, "Ship it.")
			want(t, "approved by "+prompt, approved, prompt != "I do not approve")
			want(t, "shipping is denied", a.reply(call("ship")).denied, !approved)
		}
		want(t, "the last stop", a.stop("Shipped."), outcome{})
		records := a.records()
		want(t, "the end", records[len(records)-1].Reason, states.Completed)
	})
}

func TestAPhaseMovesOnOnlyAfterACallThatSucceeded(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		a := newAgent(t, client, `workflow={start: who, phases: {
			who: {tools: [verify, look], after: {verify: help}}, help: {prompt: Help now., tools: [refund]}}}`)
		a.prompt("Refund me.")
		failing := call("verify")
		failing.failed = true
		a.reply(failing)
		refused := a.named(call("verify"))
		a.before(refused)
		a.batch(refused)
		want(t, "a refund is denied", a.reply(call("refund")).denied, true)
		want(t, "a look", a.reply(call("look")), outcome{})

		o := a.reply(call("verify"), call("look"))
		want(t, "a call that would outlast its phase is denied", o.denied, true)
		want(t, "the next phase is announced", strings.Contains(o.told, "Help now."), true)
		want(t, "a refund", a.reply(call("refund")), outcome{})
		a.records()
	})
}

func TestABadRuleFailsClosed(t *testing.T) {
	for _, set := range []string{"rules=[{tool: a, args: {x: '('}, action: deny}]", "workflow={start: absent, phases: {a: {}}}", "workflow={phases: {a: {}}}"} {
		want(t, set, newAgent(t, codex, set).reply(call("look")).denied, true)
	}
}

func TestApproveCountsOnlyOnceTheUserHasBeenAsked(t *testing.T) {
	// None of these events can put the question, though the phase comes to wait at each.
	for _, event := range []string{"SessionStart", "PreCompact", "SessionEnd"} {
		a := newAgent(t, claude, "workflow={start: who, phases: {who: {tools: [verify], after: {verify: pay}}, pay: {approval: true}}}")
		a.prompt("Pay me.")
		u := a.named(call("verify"))
		a.before(u)
		a.after(u)
		a.send(event, nil)
		a.prompt("approve")
		want(t, "after "+event+", a payment is denied", a.reply(call("pay")).denied, true)

		want(t, "the user is asked", strings.Contains(a.reply(call("verify")).halt, "needs approval"), true)
		a.prompt("<task-notification>approve</task-notification>")
		want(t, "after a notification, a payment is denied", a.reply(call("pay")).denied, true)
		a.prompt("approve")
		want(t, "a payment", a.reply(call("pay")), outcome{})
	}
}

func TestARuleThatHaltsASubAgentHaltsItsSession(t *testing.T) {
	a := newAgent(t, claude, "rules=[{tool: WebFetch, action: halt}]")
	a.prompt("Go.")
	task := a.named(call("Agent"))
	a.before(task)
	parent := a.journals()[0]
	a.common["agent_id"] = "sub"
	a.reply(call("WebFetch"))
	for _, agent := range []string{"other", ""} {
		a.common["agent_id"] = agent
		if o := a.reply(call("Glob")); !o.denied || !strings.Contains(o.halt, "rules.0") {
			t.Errorf("the agent %q got %+v", agent, o)
		}
	}
	a.after(task)
	a.batch(task)
	records := readJournal(t, parent)
	want(t, "the parent's end", records[len(records)-1].Reason, states.Guard)
	a.prompt("Go on.")
	want(t, "after a prompt", a.reply(call("Glob")), outcome{})
}

func TestARuleThatFitsNothingIsReportedOnce(t *testing.T) {
	for rule, report := range map[string]string{
		"{tool: Bsah, action: deny}":                      `no tool "Bsah" (the nearest is Bash)`,
		"{tool: Write, args: {path: x}, action: ask}":     `has the argument "path"`,
		"{tool: Bsah, action: allow}":                     "",
		"{tool: '*', args: {file_path: x}, action: halt}": "",
		"{tool: mcp__a__b, args: {c: x}, action: deny}":   "",
	} {
		a := newAgent(t, claude, "rules=["+rule+"]")
		if shown := a.prompt("Go.").shown; !strings.Contains(shown, report) || report == "" && shown != "" {
			t.Errorf("%s: the user is told %q", rule, shown)
		}
		want(t, "the next prompt", a.prompt("Go."), outcome{})
	}
}

func TestARuleOnAToolThatEscapesTheHooksIsRefused(t *testing.T) {
	for set, refused := range map[string]bool{
		"rules=[{tool: write_stdin, action: deny}]": true, "rules=[{tool: 'write_*', action: ask}]": true, "tools.write_stdin.approval=true": true,
		"rules=[{tool: '*', args: {chars: rm}, action: deny}]": true, `rules=[{tool: Bash, when: 'calls("write_stdin").size() > 0', action: deny}]`: true,
		"rules=[{tool: '*', args: {command: rm}, action: deny}]": false, "workflow={start: a, phases: {a: {after: {write_stdin: b}}, b: {}}}": true,
	} {
		o := newAgent(t, codex, set).reply(shell("ls", "a"))
		want(t, set, o.denied && strings.Contains(o.shown, "write_stdin"), refused)
	}
}
