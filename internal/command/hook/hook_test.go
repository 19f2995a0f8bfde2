package hook_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/command/hook"
	"github.com/agentfsm/agentfsm/internal/testkit/shareddata"
	"github.com/agentfsm/agentfsm/states"
)

// marks has a letter for each of n replies: notice, halt, denied, or a dot for nothing.
func marks(n int, reply func() outcome) string {
	var all strings.Builder
	for range n {
		switch o := reply(); {
		case o.denied:
			all.WriteByte('d')
		case strings.Contains(o.halt+o.shown, "halted the run (loop)"):
			all.WriteByte('h')
		case strings.Contains(o.told, "[SYSTEM NOTICE]"):
			all.WriteByte('n')
		case o == outcome{}:
			all.WriteByte('.')
		default:
			fmt.Fprintf(&all, "%+v", o)
		}
	}
	return all.String()
}

func (a *agent) loop(n int) string {
	return marks(n, func() outcome { return a.reply(shell("make", "no rule")) })
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestALoopIsWarnedAndHaltedUntilANewPrompt(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		a := newAgent(t, client)
		a.prompt("Build it.")
		want(t, "the loop", a.loop(8), "..nnnhdd")
		a.send("UserPromptSubmit", fields{"prompt": "<environment_context>x</environment_context>"})
		if o := a.reply(shell("ls", "a")); !o.denied || !strings.Contains(o.told, "halted the run (loop)") || (o.halt == "") != a.is(codex) {
			t.Errorf("another call got %+v", o)
		}
		want(t, "a stop after the halt", a.stop(""), outcome{})
		a.prompt("Try again.")
		want(t, "after a prompt", a.loop(3), "..n")
		want(t, "steps", len(steps(a.records())), 9)
	})
}

func TestClaudeCodeWithoutBatches(t *testing.T) {
	a := newAgent(t, claude)
	want(t, "the loop", marks(7, func() outcome {
		u := a.named(shell("make", "no rule"))
		return a.before(u).and(a.after(u))
	}), "..nnnhd")
}

func TestResultsAloneAreEnoughToSeeALoop(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		a := newAgent(t, client)
		want(t, "the loop", marks(6, func() outcome { return a.after(a.named(shell("make", "no rule"))) }), "..nnnh")
	})
}

func TestCallsMayShareAnID(t *testing.T) {
	for _, client := range []string{claude, codex} {
		a := newAgent(t, client)
		u := a.named(shell("make", "no rule"))
		want(t, client, marks(6, func() outcome { return a.before(u).and(a.after(u)) }), "..nnnh")
	}
}

func TestCallsThatOnlyTheBatchShowsCanLoop(t *testing.T) {
	a := newAgent(t, claude)
	want(t, "the loop", marks(6, func() outcome {
		return a.batch(a.named(use{tool: "nope", result: "<tool_use_error>No such tool</tool_use_error>"}))
	}), "..nnnh")
	want(t, "is an error", a.records()[3].Result.IsError, true)
}

func TestACallThatTheClientRefusedIsNoSuccess(t *testing.T) {
	a := newAgent(t, claude)
	u := a.named(shell("ls", "The user does not want to proceed."))
	a.before(u)
	a.batch(u)
	want(t, "is an error", a.records()[3].Result.IsError, true)
}

func TestCallsSideBySideAreOneStep(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		a := newAgent(t, client)
		want(t, "the loop", marks(6, func() outcome {
			var uses []use
			for i := range 7 {
				uses = append(uses, shell(fmt.Sprint("cat ", i), fmt.Sprint("file ", i)))
			}
			return a.reply(uses...)
		}), "...nnh")
		records := a.records()
		want(t, "steps", fmt.Sprint(steps(records)), "[7 7 7 7 7 7]")
		for _, rec := range records {
			if rec.Result != nil {
				want(t, "result", rec.Result.Text, fmt.Sprint("file ", rec.Index-1))
			}
		}
	})
}

func TestABatchThatRunsInTurnIsOneStep(t *testing.T) {
	a := newAgent(t, claude)
	a.reply(shell("ls", "a"))
	var uses []use
	for i := range 8 {
		u := a.named(shell([]string{"ls", "pwd"}[i%2], "a"))
		want(t, "a call", a.before(u).and(a.after(u)), outcome{})
		uses = append(uses, u)
	}
	a.batch(uses...)
	want(t, "steps", fmt.Sprint(steps(a.records())), "[1 8]")
}

func TestACallThatNeverEndsHidesNoLoop(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		a := newAgent(t, client)
		a.before(a.named(shell("refused by the user", "")))
		want(t, "the loop", a.loop(6), "..nnnh")
	})
}

func TestAPatchThatHasNoResultHasFailed(t *testing.T) {
	a := newAgent(t, codex)
	patch := func(text string) outcome {
		return a.before(a.named(use{tool: "apply_patch", args: fields{"command": text}}))
	}
	want(t, "different patches", marks(10, func() outcome { return patch(strings.Repeat(string(rune('a'+a.calls)), 8)) }), "..........")
	want(t, "one patch", marks(7, func() outcome { return patch("same") }), "...nnnd")
}

func TestCallsWithoutResultsAreRecordedAndBounded(t *testing.T) {
	a := newAgent(t, codex)
	for i := range 260 {
		a.before(a.named(shell(fmt.Sprint(i), "")))
	}
	a.send("SessionEnd", nil)
	records := a.records()
	want(t, "steps", fmt.Sprint(steps(records)), "[256 4]")
	want(t, "missing", records[3].Missing, true)
	want(t, "end", records[len(records)-1].Reason, states.Cancelled)
	want(t, "a resumed session", a.reply(shell("ls", "a")), outcome{})
}

func TestEventsMayOverlap(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		a := newAgent(t, client)
		var uses []use
		for i := range 24 {
			uses = append(uses, a.named(shell(fmt.Sprint("cat ", i), fmt.Sprint("cat ", i))))
		}
		var group sync.WaitGroup
		for _, u := range uses {
			group.Go(func() { want(t, "a call", a.before(u).and(a.after(u)), outcome{}) })
		}
		group.Wait()
		a.batch(uses...)
		a.stop("Done.")
		var reply fsm.Record
		results := 0
		for _, rec := range a.records() {
			if rec.Reply != nil {
				reply = rec
			} else if rec.Result != nil {
				results++
				want(t, "the call of a result", reply.Reply.Calls[rec.Index-1].Args, `{"command":"`+rec.Result.Text+`"}`)
			}
		}
		want(t, "results", results, 24)
	})
}

func TestAFailingCheckSendsTheAgentBack(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		a := newAgent(t, client)
		a.hook.Checks = []string{"cat made"}
		a.prompt("Make it.")
		a.reply(shell("make", "ok"))
		for range 2 {
			if o := a.stop("Done."); !o.nudged || !strings.Contains(o.told, "cat: made") {
				t.Fatalf("got %+v", o)
			}
		}
		if o := a.stop("Done."); o.nudged || !strings.Contains(o.halt+o.shown, "check_failed") {
			t.Fatalf("with no nudge left, got %+v", o)
		}
		a.prompt("Once more.")
		a.reply(shell("make", "ok"))
		want(t, "nudged", a.stop("Done.").nudged, true)
		a.common["cwd"] = t.TempDir() // the agent has changed its folder
		writeFile(t, filepath.Join(a.cwd, "made"), "")
		want(t, "with the check passing", a.stop("Now it is."), outcome{})
		records := a.records()
		last := records[len(records)-1]
		want(t, "the end", last.Reason, states.Completed)
		want(t, "the answer", last.Reply.Text, "Now it is.")
	})
}

func TestACheckRunsAtTheTopOfTheProject(t *testing.T) {
	a := newAgent(t, codex)
	writeFile(t, filepath.Join(a.cwd, ".codex", "hooks.json"), "{}")
	writeFile(t, filepath.Join(a.cwd, "sub", "file"), "")
	a.common["cwd"] = filepath.Join(a.cwd, "sub")
	a.hook.Checks = []string{"cat sub/file"}
	want(t, "the stop", a.stop("Done."), outcome{})
}

func TestACheckWithoutItsFolderIsAFaultAndNoNudge(t *testing.T) {
	a := newAgent(t, codex)
	a.hook.Checks, a.hook.Dir = []string{"true"}, filepath.Join(a.cwd, "gone")
	if o := a.stop("Done."); o.nudged || !strings.Contains(o.shown, "gone is not a folder") {
		t.Errorf("got %+v", o)
	}
}

func TestAnOrdinaryAnswerIsNudgedOnlyOnRequest(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		for _, onFinish := range []bool{false, true} {
			a := newAgent(t, client)
			if onFinish {
				a.hook.Sets = []string{"nudge.on_finish=true"}
			}
			a.prompt("What is here?")
			a.reply(shell("ls", "a"))
			want(t, "nudged", a.stop("One file.").nudged, onFinish)
		}
		want(t, "an empty answer", newAgent(t, client).stop("").nudged, true)
		want(t, "an answer that is not passed on", newAgent(t, client).send("Stop", nil), outcome{})
	})
}

func TestALoopAfterAPlainNudgeEndsTheTurnOnItsAnswer(t *testing.T) {
	a := newAgent(t, claude, "nudge.on_finish=true")
	a.prompt("What is here?")
	a.reply(shell("ls", "a"))
	want(t, "nudged", a.stop("One file.").nudged, true)
	var o outcome
	for range 10 {
		o = a.reply(shell("ls", "a"))
	}
	if !o.denied || !strings.Contains(o.halt, "the last answer stands") {
		t.Errorf("got %+v", o)
	}
	records := a.records()
	want(t, "the end", records[len(records)-1].Reason, states.Completed)
}

func TestAnAnswerAfterAFailedCommandStands(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		a := newAgent(t, client)
		a.prompt("Build it.")
		a.reply(use{tool: "Bash", args: fields{"command": "make"}, result: "main.c:1: syntax error", failed: true})
		if o := a.stop("It does not build."); o.nudged {
			t.Errorf("got %+v", o)
		}
	})
}

func TestWaitingIsNoLoop(t *testing.T) {
	for client, tool := range map[string]string{claude: "TaskOutput", codex: "collaborationwait_agent", gemini: "read_background_output"} {
		a := newAgent(t, client)
		want(t, client, marks(12, func() outcome { return a.reply(use{tool: tool, result: "running"}) }), "............")
	}
}

func TestACallThatTakesLongIsAWait(t *testing.T) {
	for milliseconds, halted := range map[int]bool{50: true, 30_000: false} {
		a := newAgent(t, claude)
		a.common["duration_ms"] = milliseconds
		want(t, fmt.Sprint("halted at ", milliseconds), strings.Contains(a.loop(12), "h"), halted)
	}
}

func TestToFetchAgainAfterCompactionIsNoRepeat(t *testing.T) {
	a := newAgent(t, codex)
	a.loop(4)
	a.send("PreCompact", nil)
	want(t, "after it", a.loop(3), "..n")
}

func TestSessionsAndSubAgentsStayApart(t *testing.T) {
	a := newAgent(t, claude)
	a.hook.Checks = []string{"exit 1"}
	a.common["prompt_id"] = "first"
	a.loop(2)
	a.common["session_id"] = "../../two"
	want(t, "another session", a.loop(2), "..")
	a.common["agent_id"] = "helper that made no call"
	a.send("SubagentStop", nil)
	a.common["agent_id"] = "sub"
	want(t, "its sub-agent", a.loop(7), "..nnnhd")
	a.common["prompt_id"] = "second"
	want(t, "the sub-agent's next task", a.loop(1), ".")
	want(t, "its stop", a.send("SubagentStop", fields{"last_assistant_message": "Done."}), outcome{})
	delete(a.common, "agent_id")
	want(t, "the parent", a.loop(1), "n")
	want(t, "journals", len(a.journals()), 3)
}

func TestTwoInstallationsEachCountACallOnce(t *testing.T) {
	users := newAgent(t, gemini)
	projects := agentIn(t, users.cwd, gemini)
	projects.hook.Checks = []string{"true"}
	want(t, "both", marks(3, func() outcome {
		return users.reply(shell("ls", "a")).and(projects.reply(shell("ls", "a")))
	}), "..n")
}

func TestAChangedConfigTakesEffect(t *testing.T) {
	a := newAgent(t, codex)
	a.hook.ConfigFile = filepath.Join(a.cwd, "config.yaml")
	writeFile(t, a.hook.ConfigFile, "{}")
	a.loop(1)
	writeFile(t, a.hook.ConfigFile, "budget: {steps: 3, tokens: 9}")
	if o := a.reply(shell("ls", "a")); !strings.Contains(o.shown, "budget.tokens and budget.cost cannot act") {
		t.Errorf("got %+v", o)
	}
	if o := a.reply(shell("pwd", "b")); !strings.Contains(o.shown, "budget.steps is spent") || strings.Contains(o.shown, "cannot act") {
		t.Errorf("got %+v", o)
	}
}

func TestApproval(t *testing.T) {
	eachClient(t, func(t *testing.T, client string) {
		a := newAgent(t, client, "tools.Bash.approval=true")
		o := a.reply(shell("ls", "a"))
		if o.asked != a.is(claude) || o.denied == a.is(claude) {
			t.Errorf("got %+v", o)
		}
		refused := a.named(shell("rm a", "The user refused."))
		a.before(refused)
		a.batch(refused)
		var approvals []bool
		for _, rec := range a.records() {
			if rec.Kind == fsm.EventApproval {
				approvals = append(approvals, rec.Approved)
			}
		}
		if !slices.Equal(approvals, []bool{a.is(claude), false}) {
			t.Errorf("the approvals are %v", approvals)
		}
	})
}

func TestWatchingChangesNothing(t *testing.T) {
	a := newAgent(t, claude, "tools.Write.approval=true")
	var log bytes.Buffer
	a.hook.Watch, a.hook.Log, a.hook.Checks = true, &log, []string{"exit 1"}
	writeFile(t, filepath.Join(a.cwd, "a"), "old")
	want(t, "a write", a.reply(use{tool: "Write", args: fields{"file_path": "a"}}), outcome{})
	want(t, "the loop", a.loop(8), "........")
	want(t, "the stop", a.stop("Done."), outcome{})
	want(t, "a fault", a.read(a.hook.Answer(t.Context(), []byte("{"))), outcome{})
	for _, line := range []string{"registry would deny Write", "repeat would notice", "loop would halt", "nudge would nudge"} {
		if !strings.Contains(log.String(), line) {
			t.Errorf("the log lacks %q:\n%s", line, &log)
		}
	}
	want(t, "steps", len(steps(a.records())), 10)
}

func TestAFaultBlocksOnlyUnderASafetyRule(t *testing.T) {
	faults := map[string]func(a *agent) []byte{
		"no input":    func(*agent) []byte { return nil },
		"no JSON":     func(*agent) []byte { return []byte("{oops") },
		"no object":   func(*agent) []byte { return []byte("[1]") },
		"no session":  func(a *agent) []byte { return a.event("PreToolUse", fields{"tool_name": "x", "session_id": ""}) },
		"no tool":     func(a *agent) []byte { return a.event("PreToolUse", nil) },
		"a bad field": func(a *agent) []byte { return a.event("PreToolUse", fields{"tool_name": 5}) },
		"a bad config": func(a *agent) []byte {
			a.hook.Sets = append([]string{"budget.steps=many"}, a.hook.Sets...)
			return a.event("PreToolUse", fields{"tool_name": "x"})
		},
		"no folder": func(a *agent) []byte {
			writeFile(a.t, a.hook.Journals, "")
			return a.event("PreToolUse", fields{"tool_name": "x"})
		},
		"a damaged journal": func(a *agent) []byte {
			a.prompt("Go.")
			writeFile(a.t, a.journals()[0], "oops\noops\n")
			return a.event("PreToolUse", fields{"tool_name": "x"})
		},
	}
	eachClient(t, func(t *testing.T, client string) {
		for name, fault := range faults {
			for _, sets := range [][]string{nil, {"tools.rm.approval=true"}} {
				a := newAgent(t, client, sets...)
				input := fault(a)
				o := a.read(a.hook.Answer(t.Context(), input))
				if o.denied != (sets != nil) || !strings.HasPrefix(o.shown, "agentfsm: ") || o.halt != "" {
					t.Errorf("%s with %q: got %+v", name, sets, o)
				}
				want(t, "a stop is blocked", a.stop("Done.").nudged, false)
			}
		}
	})
}

func TestAConfigThatCannotBeRead(t *testing.T) {
	a := newAgent(t, claude)
	a.hook.ConfigFile = filepath.Join(a.cwd, "config.yaml")
	want(t, "denied without the file", a.reply(shell("ls", "a")).denied, false)
	for content, denied := range map[string]bool{"# no rules\nnudge: {rules_file: [": false, "\ufeffrules: [": true} {
		writeFile(t, a.hook.ConfigFile, content)
		want(t, content, a.reply(shell("ls", "a")).denied, denied)
	}
	a.hook.ConfigFile, a.hook.FailClosed = "gone.yaml", true
	want(t, "denied when it is known to have had a rule", a.reply(shell("ls", "a")).denied, true)
}

func TestTheJournalAloneIsEnoughToGoOn(t *testing.T) {
	damage := map[string]func(journal, state string){
		"no state":     func(_, state string) { _ = os.Remove(state) },
		"a torn state": func(_, state string) { writeFile(t, state, readFile(t, state)[:200]) },
		"a torn line":  func(journal, _ string) { writeFile(t, journal, readFile(t, journal)+`{"seq":`) },
		"CRLF":         func(journal, _ string) { writeFile(t, journal, strings.ReplaceAll(readFile(t, journal), "\n", "\r\n")) },
	}
	for name, harm := range damage {
		a := newAgent(t, gemini)
		a.loop(3)
		states, _ := filepath.Glob(filepath.Join(a.hook.Journals, ".hooks", "*", "state"))
		harm(a.journals()[0], states[0])
		want(t, name, a.loop(4), "nnhd")
		want(t, "steps", len(steps(a.records())), 6)
		harm(a.journals()[0], states[0])
		want(t, name+" after the halt", a.loop(1), "d")
	}

	a := newAgent(t, gemini)
	a.loop(2)
	lines := strings.SplitAfter(readFile(t, a.journals()[0]), "\n")
	writeFile(t, a.journals()[0], strings.Join(lines[:len(lines)-2], ""))
	want(t, "after a step that lost its result", a.loop(1), "n")
	want(t, "steps", len(steps(a.records())), 3)
}

func TestSideFoldersGoWithTheirJournals(t *testing.T) {
	a := newAgent(t, codex)
	a.prompt("Go.")
	if err := os.Remove(a.journals()[0]); err != nil {
		t.Fatal(err)
	}
	a.common["session_id"] = "two"
	a.prompt("Go.")
	sides := func() []string {
		paths, _ := filepath.Glob(filepath.Join(a.hook.Journals, ".hooks", "*"))
		return paths
	}
	for _, side := range sides() {
		_ = os.Chtimes(side, time.Time{}, time.Now().Add(-2*time.Hour))
	}
	a.send("SessionEnd", nil)
	if left := sides(); len(left) != 1 || filepath.Base(left[0])+".jsonl" != filepath.Base(a.journals()[0]) {
		t.Errorf("%q are left", left)
	}
}

func TestEventsOfRealClients(t *testing.T) {
	for client, name := range map[string]string{claude: "claude", codex: "codex", gemini: "gemini"} {
		a := newAgent(t, client)
		calls := 0
		for line := range strings.Lines(readFile(t, shareddata.Path(t, "clients/hook-payloads/"+name+"-hooks.jsonl"))) {
			calls += strings.Count(line, `"PreToolUse"`) + strings.Count(line, `"BeforeTool"`) + strings.Count(line, `"no_such_tool"`)
			out := a.hook.Answer(t.Context(), []byte(line))
			if !strings.Contains(out.Reason, "This call failed") {
				want(t, line, out, hook.Output{})
			}
		}
		for _, path := range a.journals() {
			for _, rec := range readJournal(t, path) {
				if rec.Result == nil {
					continue
				}
				calls--
				if strings.Contains(rec.Result.Text, "oops") {
					want(t, client+": result", strings.TrimSpace(rec.Result.Text), "NOTE oops")
					want(t, client+": is an error", rec.Result.IsError, client != codex)
				}
			}
		}
		want(t, client+": calls that no journal has", calls, 0)
	}
}

func FuzzAnswer(f *testing.F) {
	for i, client := range hook.Clients() {
		a := agentIn(f, "", client.Name)
		call := fields{"tool_name": "Write", "tool_input": fields{"file_path": "a"}, "tool_response": []fields{{"text": "a"}}}
		f.Add(uint8(i), a.event("PreToolUse", call), a.event("PostToolUse", call))
		f.Add(uint8(i), a.event("PostToolBatch", fields{"tool_calls": []fields{call}}), a.event("Stop", fields{"prompt_response": "a"}))
		f.Add(uint8(i), a.event("UserPromptSubmit", nil), a.event("SessionEnd", nil))
	}
	f.Fuzz(func(t *testing.T, client uint8, first, second []byte) {
		a := newAgent(t, hook.Clients()[client%3].Name)
		for _, input := range [][]byte{first, second, first} {
			shown := a.hook.Answer(t.Context(), input).SystemMessage
			if shown != "" && !strings.Contains(shown, "standard input") && !strings.Contains(shown, " has no ") {
				t.Fatal(shown)
			}
		}
		for _, path := range a.journals() {
			readJournal(t, path)
		}
	})
}
