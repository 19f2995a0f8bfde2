package hook_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/internal/driver/notify"
)

func TestACheckBindsOnlyATurnThatMayHaveChangedSomething(t *testing.T) {
	for _, c := range []struct {
		client string
		use    use
		binds  bool
	}{
		{claude, call("Grep"), false},
		{claude, call("mcp__db__run"), true},
		{claude, call("Agent"), true}, // whose sub-agent we are not told of
		{claude, shell(`grep -E "a|f(x)" a >/dev/null && find . -name '*.go' | wc -l`, ""), false},
		{claude, shell("find . -delete", ""), true},
		{claude, shell("git diff --output=a", ""), true},
		{claude, shell("sed -n 1p -i a", ""), true},
		{claude, shell("ls >&a", ""), true},
		{claude, shell("cat <<END\n$(touch a)\nEND", ""), true},
		{claude, shell("rm a", ""), false}, // a rule denies it
		{codex, shell("cd a && sed -n '1,20p' b | head; git diff 2>&1", ""), false},
		{codex, shell("cat a > b", ""), true},
		{codex, shell("ls; touch a", ""), true},
		{codex, shell("ls $(touch a)", ""), true},
		{codex, shell("sed -n -i 1p a", ""), true},
		{gemini, call("read_file"), false},
		{gemini, call("write_file"), true},
	} {
		a := newAgent(t, c.client, "rules=[{tool: Bash, args: {command: '^rm'}, action: deny}]", "nudge.evidence=false")
		a.hook.Checks = []string{"touch ran; false"}
		a.prompt("What is here?")
		a.reply(c.use)
		want(t, fmt.Sprintf("after %s %v, nudged", c.use.tool, c.use.args), a.stop("One file.").nudged, c.binds)
		_, err := os.Stat(filepath.Join(a.cwd, "ran"))
		want(t, "the check ran", err == nil, c.binds)
		a.prompt("And what is in it?")
		want(t, "a question after that", a.stop("A line."), outcome{})
		a.prompt("Change it.")
		a.reply(call("other"))
		want(t, "a change after that is nudged", a.stop("Done.").nudged, true)
		a.records()
	}
}

func TestAPlanIsNotSentBack(t *testing.T) {
	a := newAgent(t, claude)
	a.hook.Checks = []string{"false"}
	a.common["permission_mode"] = "plan"
	a.prompt("Plan it.")
	a.reply(call("Agent"))
	want(t, "the plan", a.stop("I will now edit the file."), outcome{})
}

func TestAPhaseStaysWhenAQuestionMeetsItsFailingCheck(t *testing.T) {
	a := newAgent(t, claude, "workflow={start: a, phases: {a: {check: cat made, next: b}, b: {prompt: Now b.}}}")
	a.prompt("What is missing?")
	want(t, "the answer", a.stop("A file."), outcome{})
	writeFile(t, filepath.Join(a.cwd, "made"), "")
	a.prompt("I have made it.")
	want(t, "the next phase begins", strings.Contains(a.stop("Good.").told, "Now b."), true)
}

func TestACheckWaitsForBackgroundWork(t *testing.T) {
	a := newAgent(t, claude)
	a.hook.Checks = []string{"false"}
	a.prompt("Build it.")
	a.reply(shell("make", "started"))
	a.common["background_tasks"] = []fields{{"status": "completed"}, {"status": "running"}}
	want(t, "a stop to wait", a.stop("I will now wait for the build."), outcome{})
	a.prompt("How far is it?")
	want(t, "a question meanwhile", a.stop("Half way."), outcome{})
	a.common["background_tasks"] = []fields{{"status": "completed"}}
	a.prompt("<task-notification>done</task-notification>")
	want(t, "nudged once it has ended", a.stop("It is built.").nudged, true)
}

func TestWorkThatNeverEndsSparesNoLaterTurn(t *testing.T) {
	for _, c := range []struct {
		kind, command string
		nudges        string // of the turn that starts it, a question, and a change
	}{
		{"shell", "npm run dev", "true false true"},
		{"shell", "./bin/app", "false false true"},
		{"shell", "gh run watch", "false false true"},
		{"subagent", "", "false false false"},
	} {
		a := newAgent(t, claude)
		a.hook.Checks = []string{"false"}
		a.common["background_tasks"] = []fields{{"id": "b1", "type": c.kind, "status": "running", "command": c.command}}
		var nudges []string
		for _, tool := range []string{"Bash", "Grep", "Edit"} {
			a.prompt("Go.")
			a.reply(call(tool))
			nudges = append(nudges, fmt.Sprint(a.stop("So it is.").nudged))
		}
		want(t, c.kind+" "+c.command, strings.Join(nudges, " "), c.nudges)
	}
}

func TestACommandThatIsSaidToStartAServerDelaysNoCheck(t *testing.T) {
	for description, isServer := range map[string]bool{
		"Start the server": true, "Start the Vite dev server in the background": true, "Restart API server on port 8080": true,
		"Run the development server.": true, "Run tests against the server": false, "Start the server build": false,
		"Wait for the dev server": false, "Build the server": false,
	} {
		a := newAgent(t, claude)
		a.hook.Checks = []string{"false"}
		a.common["background_tasks"] = []fields{{"id": "b1", "type": "shell", "status": "running", "command": "./bin/app", "description": description}}
		a.prompt("Go.")
		a.reply(call("Edit"))
		want(t, "nudged beside "+description, a.stop("So it is.").nudged, isServer)
	}
}

func TestASubAgentThatOnlyLooksChangesNothing(t *testing.T) {
	for tool, binds := range map[string]bool{"Grep": false, "Edit": true} {
		a := newAgent(t, claude)
		a.hook.Checks = []string{"false"}
		a.prompt("Where is it?")
		task := a.named(call("Agent"))
		a.before(task)
		a.common["agent_id"] = "sub"
		a.reply(call(tool))
		delete(a.common, "agent_id")
		a.after(task)
		a.batch(task)
		want(t, "nudged after "+tool, a.stop("Here.").nudged, binds)
	}
}

func TestOnlyTheUsersPromptLiftsAHalt(t *testing.T) {
	for _, agent := range []string{"", "sub"} {
		a := newAgent(t, claude)
		a.common["agent_id"] = agent
		a.loop(6)
		for i, prompt := range []fields{
			{"prompt": "<task-notification>done</task-notification>\nRead the output file."},
			{"prompt": "Look at the build.", "source": "loop_wakeup"},
		} {
			a.common["prompt_id"] = fmt.Sprint(i)
			prompt["agent_id"] = ""
			a.send("UserPromptSubmit", prompt)
			want(t, fmt.Sprint(agent, prompt), a.loop(1), "d")
		}
	}
}

// transcriptLines are one reply of 1,000 tokens in and 100 out, as each client writes it.
func transcriptLines(client string, n int) string {
	switch client {
	case claude:
		const line = `{"type":"assistant","message":{"id":"m%d","model":"m","usage":{"input_tokens":200,"cache_read_input_tokens":800,"output_tokens":%d}}}` + "\n"
		return fmt.Sprintf(line, n, 1) + `{"type":"user","message":{"content":"x"},"toolUseResult":{"usage":{"input_tokens":9}}}` + "\n" + fmt.Sprintf(line, n, 100)
	case codex:
		const line = `{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":%d,"cached_input_tokens":%d,"output_tokens":%d}}}}` + "\n"
		return `{"type":"turn_context","payload":{"model":"m"}}` + "\n" + strings.Repeat(fmt.Sprintf(line, n*1000, n*800, n*100), 2)
	}
	return strings.Repeat(fmt.Sprintf(`{"id":"m%d","type":"gemini","model":"m","tokens":{"input":1000,"cached":800,"output":60,"thoughts":40}}`+"\r\n", n), 2)
}

func TestBudgetsCountTheTranscriptsTokens(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		for budget, spent := range map[string]string{
			"{tokens: 4000}": "4400 of 4000",
			"{cost: 1.5, prices: {m: {input: 1000, cache_read: 125, output: 1000}}}": "1.6 of 1.5",
		} {
			a := newAgent(t, client, "budget="+budget)
			path := filepath.Join(a.cwd, "session.jsonl")
			a.common["transcript_path"] = path
			want(t, "the prompt", a.prompt("Go."), outcome{})
			var lines string
			for n := 1; n <= 4; n++ {
				// The hook first meets a line that is half written.
				lines += transcriptLines(client, n)
				writeFile(t, path, lines[:len(lines)-len(transcriptLines(client, n))+20])
				u := a.named(shell(fmt.Sprint("step ", n), fmt.Sprint(n)))
				a.before(u)
				writeFile(t, path, lines)
				if n == 3 {
					a.loseSession()
				}
				o := a.after(u).and(a.batch(u))
				if n < 4 && o != (outcome{}) || n == 4 && !strings.Contains(o.halt+o.shown, spent) {
					t.Errorf("%s, step %d: got %+v", budget, n, o)
				}
			}
			a.prompt("Go on.")
			want(t, "a call after a new prompt is denied", a.reply(shell("ls", "")).denied, true)
			a.records()
		}
	})
}

func TestSubAgentsSpendTheSessionsBudget(t *testing.T) {
	a := newAgent(t, claude, "budget.tokens=3000")
	a.common["transcript_path"] = filepath.Join(a.cwd, "one.jsonl")
	writeFile(t, filepath.Join(a.cwd, "one.jsonl"), transcriptLines(claude, 1))
	for _, agent := range []string{"a", "b"} {
		writeFile(t, filepath.Join(a.cwd, "one", "subagents", "agent-"+agent+".jsonl"), transcriptLines(claude, 1))
		a.common["agent_id"] = agent
		want(t, agent+" is halted", a.reply(shell("ls", "")).halt != "", agent == "b")
	}
	delete(a.common, "agent_id")
	o := a.reply(call("Agent"))
	want(t, "the parent is stopped before its call", o.denied && strings.Contains(o.halt, "3300 of 3000"), true)
	for _, path := range a.journals() {
		records, tokens := readJournal(t, path), 0
		for _, rec := range records {
			if rec.Reply != nil {
				tokens += rec.Reply.Usage.Tokens()
			}
		}
		want(t, "the tokens of a journal", tokens, map[int]int{0: 3300, 1: 1100}[records[0].Config.Depth])
	}
}

func TestABudgetThatCannotCountSaysSo(t *testing.T) {
	for lines, warning := range map[string]string{"{}\n": "no tokens are recorded", transcriptLines(claude, 1): `no price for the model "m"`} {
		a := newAgent(t, claude, "budget.cost=5")
		a.common["transcript_path"] = filepath.Join(a.cwd, "one.jsonl")
		writeFile(t, filepath.Join(a.cwd, "one.jsonl"), lines)
		shown := a.reply(call("a")).shown + a.reply(call("b")).shown + a.reply(call("c")).shown + a.reply(call("d")).shown
		want(t, "warnings in "+shown, strings.Count(shown, warning), 1)
	}
}

func TestNotifyIsToldOfEachPauseAndHalt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command needs a POSIX shell")
	}
	a := newAgent(t, claude, "rules=[{tool: Bash, action: ask}, {tool: WebFetch, action: halt}]", "workflow={start: a, phases: {a: {next: b}, b: {approval: true}}}")
	path := filepath.Join(a.cwd, "told")
	writeFile(t, path, "")
	a.hook.Notify = "cat >>" + path
	var told []string
	await := func(n int) {
		for start := time.Now(); strings.Count(readFile(t, path), "\n") < n && time.Since(start) < time.Minute; {
			time.Sleep(5 * time.Millisecond)
		}
	}
	a.prompt("Go.")
	a.reply(shell("ls", ""))
	await(1)
	a.reply(call("WebFetch"))
	a.reply(call("WebFetch"))
	await(2)
	a.prompt("Go on.")
	a.stop("Done.")
	await(3)
	for line := range strings.Lines(readFile(t, path)) {
		var m notify.Message
		if err := json.Unmarshal([]byte(line), &m); err != nil || m.Cause == "" || m.RunID+".jsonl" != filepath.Base(a.journals()[0]) {
			t.Errorf("the command read %s", line)
		}
		told = append(told, m.Reason)
		for _, w := range m.Waiting {
			told = append(told, w.Tool+w.Args+w.Phase)
		}
	}
	want(t, "what it was told", strings.Join(told, " "), `paused Bash{"command":"ls"} guard paused b`)
}

func TestOtherClientsThatLoadClaudeCodesSettings(t *testing.T) {
	loop := func(result func(n int) fields) string {
		a := newAgent(t, claude)
		return marks(7, func() outcome {
			a.calls++
			ev := result(a.calls)
			ev["tool_name"], ev["tool_input"] = "Bash", fields{"command": "./migrate"}
			return a.send("PreToolUse", ev).and(a.send("PostToolUse", ev))
		})
	}
	copilot := func(text string) fields {
		return fields{"tool_result": fields{"result_type": "success", "text_result_for_llm": text}}
	}
	want(t, "Copilot's results that differ are halted", strings.Contains(loop(func(n int) fields {
		return copilot(strings.Fields("none users orders items carts prices stock notes")[n])
	}), "h"), false)
	want(t, "Copilot's results that do not", loop(func(int) fields { return copilot("same") }), "..nnnhd")
	want(t, "results in a field that we do not know", strings.Contains(loop(func(int) fields { return fields{"tool_output": "x"} }), "h"), false)

	a := newAgent(t, claude, "rules=[{tool: Bash, action: deny}]")
	out, _ := json.Marshal(a.hook.Answer(t.Context(), a.event("PreToolUse", fields{"tool_name": "Bash", "timestamp": "2026-01-01T00:00:00Z"})))
	want(t, "denials in "+string(out), strings.Count(string(out), `"permissionDecision":"deny"`), 2)
	for _, event := range []string{`{"hook_event_name": "preToolUse", "cwd": 5}`, `{"hookEventName": "pre_tool_use"}`, `{"sessionId": "s", "toolName": "bash"}`} {
		want(t, event, a.read(a.hook.Answer(t.Context(), []byte(event))), outcome{})
	}
}
