package hook_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const capped = `rules=[{tool: mcp__pay, when: 'sum(calls("mcp__pay").map(c, c.args.amount)) + args.amount > 100', action: deny}]`

func pay(amount int) use {
	return use{tool: "mcp__pay", args: fields{"amount": amount}, result: fmt.Sprint("paid ", amount)}
}

func TestACapHoldsAcrossPromptsAndLostFiles(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		for _, lost := range []string{"none", "state", "history"} {
			a := newAgent(t, client, capped)
			a.prompt("Pay.")
			want(t, "30", a.reply(pay(30)), outcome{})
			a.prompt("Pay more.")
			paths, _ := filepath.Glob(filepath.Join(a.hook.Journals, ".hooks", "*", lost))
			for _, path := range paths {
				writeFile(t, path, readFile(t, path)[:9])
			}
			want(t, "one of 40 and 41 is denied", a.reply(pay(40), pay(41)).denied, true)
			want(t, "31 is denied", a.reply(pay(31)).denied, true)
			want(t, "the last 30 is denied", a.reply(pay(30)).denied, false)
			a.records()
		}
	})
}

func TestAnAgentAndItsSubAgentsHaveOneHistory(t *testing.T) {
	for _, client := range []string{claude, codex} {
		a := newAgent(t, client, capped)
		as := func(agent string) *agent {
			a.common["agent_id"] = agent
			return a
		}
		a.prompt("Pay.")
		a.reply(pay(40))
		want(t, "61 is denied to a sub-agent", as("one").reply(pay(61)).denied, true)
		running := a.named(pay(30))
		want(t, "30", a.before(running), outcome{})
		want(t, "31 is denied while another's 30 runs", as("two").reply(pay(31)).denied, true)
		as("one").after(running)
		a.batch(running)
		want(t, "20 is denied", as("two").reply(pay(20)).denied, false)
		want(t, "11 is denied to the parent", as("").reply(pay(11)).denied, true)
		want(t, "11 is denied to a new sub-agent", as("three").reply(pay(11)).denied, true)
		want(t, "10 is denied", as("one").reply(pay(10)).denied, false)
		want(t, "1 is denied", as("").reply(pay(1)).denied, true)
		for _, path := range a.journals() {
			readJournal(t, path)
		}
	}
}

func TestASubAgentHasSeenWhatTheUserSaid(t *testing.T) {
	a := newAgent(t, claude, `rules=[{tool: WebFetch, when: '!seen(args.url)', action: deny},
		{at: finish, when: 'calls("WebFetch").size() > calls("Write").size()', action: nudge, text: Write it down.}]`)
	a.prompt("Fetch a.example for me.")
	a.common["agent_id"] = "sub"
	for url, denied := range map[string]bool{"a.example": false, "b.example": true} {
		want(t, url+" is denied", a.reply(use{tool: "WebFetch", args: fields{"url": url}, result: "a page"}).denied, denied)
	}
	want(t, "the sub-agent's stop", a.send("SubagentStop", fields{"last_assistant_message": "Done."}), outcome{})
	delete(a.common, "agent_id")
	want(t, "the parent is nudged", strings.Contains(a.stop("Done.").told, "Write it down."), true)
}

func TestANewConditionKnowsTheSessionSoFar(t *testing.T) {
	a := newAgent(t, claude)
	a.hook.ConfigFile = filepath.Join(a.cwd, "config.yaml")
	writeFile(t, a.hook.ConfigFile, `rules: [{tool: Bash, when: 'calls("Bash").size() > 9', action: deny}]`)
	a.reply(shell("ls", "a"), pay(60))
	writeFile(t, a.hook.ConfigFile, strings.Replace(capped, "=", ": ", 1))
	want(t, "41 is denied", a.reply(pay(41)).denied, true)
	want(t, "40 is denied", a.reply(pay(40)).denied, false)
	want(t, "1 is denied", a.reply(pay(1)).denied, true)
	a.records()
}

func TestANewConditionKnowsWhatSubAgentsDid(t *testing.T) {
	for _, before := range []string{"{}", `rules: [{tool: Bash, when: 'calls("Bash").size() > 9', action: deny}]`} {
		for _, first := range []string{"", "one", "two"} {
			a := newAgent(t, claude)
			a.hook.ConfigFile = filepath.Join(a.cwd, "config.yaml")
			writeFile(t, a.hook.ConfigFile, before)
			as := func(agent string) *agent {
				a.common["agent_id"] = agent
				return a
			}
			as("").reply(pay(10))
			as("one").reply(shell("ls", "a"), pay(20))
			as("gone").reply(pay(30))
			as("").reply(shell("pwd", "b"))
			writeFile(t, a.hook.ConfigFile, strings.Replace(capped, "=", ": ", 1))
			want(t, first+": 41 is denied", as(first).reply(pay(41)).denied, true)
			for _, agent := range []string{first, "one", "", "two"} {
				want(t, first+": 10 is denied to "+agent, as(agent).reply(pay(10)).denied, false)
			}
			want(t, first+": 1 is denied", as(first).reply(pay(1)).denied, true)
			for _, path := range a.journals() {
				readJournal(t, path)
			}
		}
	}
}

// A call runs for long, and the run has moved on by the time that it ends.
func TestACallThatRanIsRecordedAndCounts(t *testing.T) {
	const rules = `rules=[{tool: mcp__pay, when: 'sum(calls("mcp__pay").map(c, c.args.amount)) + args.amount > 100', action: deny},
		{tool: mcp__pay, when: 'calls("lock").size() > calls("unlock").size()', action: deny}, {tool: stop, action: halt}]`
	for _, approval := range []string{"false", "true"} {
		for _, meanwhile := range []string{"lock", "stop"} {
			a := newAgent(t, claude, rules, "tools.mcp__pay.approval="+approval)
			a.prompt("Pay.")
			slow := a.named(pay(60))
			a.before(slow)
			a.reply(call(meanwhile))
			a.after(slow)
			a.batch(slow)
			a.prompt("Go on.")
			a.reply(call("unlock"))
			want(t, meanwhile+": 41 is denied", a.reply(pay(41)).denied, true)
			want(t, meanwhile+": 40 is denied", a.reply(pay(40)).denied, false)
			want(t, "the journal has its result", strings.Contains(readFile(t, a.journals()[0]), "paid 60"), true)
			a.records()
		}
	}
}

func TestADenialForAnOpenCallIsRecordedAsOne(t *testing.T) {
	a := newAgent(t, codex, capped)
	a.common["agent_id"] = "one"
	a.before(a.named(pay(60)))
	first := a.journals()[0]
	delete(a.common, "agent_id")
	a.reply(pay(41))
	for _, path := range a.journals() {
		readJournal(t, path)
		want(t, "a verdict in "+path, strings.Contains(readFile(t, path), `"guard":"rule"`), path != first)
	}
}

func TestAPathRuleSeesTheEventsFolderAndLinks(t *testing.T) {
	a := newAgent(t, claude, "rules=[{tool: Read, args: {file_path: 'secrets/'}, action: deny}]")
	writeFile(t, filepath.Join(a.cwd, "secrets", "key"), "")
	if err := os.Symlink(filepath.Join(a.cwd, "secrets"), filepath.Join(a.cwd, "link")); err != nil {
		t.Skip(err)
	}
	read := func(name string) bool { return a.reply(use{tool: "Read", args: fields{"file_path": name}}).denied }
	want(t, "key is denied", read("key"), false)
	want(t, "link/key is denied", read("link/key"), true)
	a.common["cwd"] = filepath.Join(a.cwd, "secrets")
	want(t, "key is denied in its folder", read("key"), true)
	a.records()
}

func TestAHiddenOutcomeIsNoSuccess(t *testing.T) {
	for _, c := range []struct {
		client   string
		args     fields
		response any
		moves    bool
	}{
		{claude, nil, fields{"stdout": "ok"}, true},
		{claude, fields{"run_in_background": true}, fields{"stdout": ""}, false},
		{claude, nil, fields{"stdout": "", "backgroundTaskId": "b1"}, false},
		{claude, nil, fields{"stdout": "", "interrupted": true}, false},
		{codex, nil, "FAIL\n", false},
	} {
		a := newAgent(t, c.client, "workflow={start: test, phases: {test: {after: {Bash: ship}}, ship: {prompt: Ship it.}}}")
		want(t, "warned", strings.Contains(a.prompt("Go.").shown, "after cannot act"), c.client == codex)
		u := a.named(use{tool: "Bash", args: c.args, result: "ok"})
		ended := u.fields()
		ended["tool_response"] = c.response
		o := a.before(u).and(a.send("PostToolUse", ended)).and(a.batch(u))
		want(t, fmt.Sprint(c, " moves on"), strings.Contains(o.told, "Ship it."), c.moves)
	}
}

func TestNoFileOfARunHoldsASecret(t *testing.T) {
	const secret = "s3cret-value-0123456789"
	t.Setenv("DEPLOY_TOKEN", secret)
	a := newAgent(t, gemini, `rules=[{tool: web_fetch, when: '!seen(args.url)', action: deny}]`)
	a.prompt("Use " + secret)
	a.reply(shell("echo "+secret, secret))
	a.before(shell("curl "+secret, ""))
	want(t, "steps", fmt.Sprint(steps(a.records())), "[1]")
	look := func(when string) {
		paths, _ := filepath.Glob(filepath.Join(a.hook.Journals, ".hooks", "*", "*"))
		for _, path := range append(paths, a.journals()...) {
			want(t, when+", "+path+" holds it", strings.Contains(readFile(t, path), secret), false)
		}
	}
	look("with an open call")
	a.stop("It is " + secret)
	look("after an answer")

	a = newAgent(t, claude)
	a.hook.Checks = []string{"echo $DEPLOY_TOKEN; false"}
	want(t, "nudged", a.stop("Done.").nudged, true)
	look("after a nudge")
}
