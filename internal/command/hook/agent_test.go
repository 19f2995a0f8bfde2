package hook_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	_ "github.com/agentfsm/agentfsm/guards/when"
	"github.com/agentfsm/agentfsm/internal/command/hook"
)

func TestMain(m *testing.M) {
	// A -rapid.seed on the command line still wins.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "40")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

const (
	claude = "claude-code"
	codex  = "codex"
	gemini = "gemini-cli"
)

type fields = map[string]any

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// agent stands for a client: it sends the events that the real one would, and reads
// the answers as the real one does.
type agent struct {
	t       failer
	hook    hook.Hook
	cwd     string
	common  fields // in every event
	calls   int
	answers []string // to the current prompt
}

func newAgent(t testing.TB, client string, sets ...string) *agent {
	return agentIn(t, t.TempDir(), client, sets...)
}

func agentIn(t failer, dir, client string, sets ...string) *agent {
	c, err := hook.FindClient(client)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return &agent{
		t: t, cwd: dir, common: fields{"session_id": "one", "cwd": dir},
		hook: hook.Hook{Client: c, Sets: sets, Journals: filepath.Join(dir, "journals"), Log: io.Discard},
	}
}

func eachClient(t *testing.T, test func(t *testing.T, client string)) {
	for _, client := range []string{claude, codex, gemini} {
		t.Run(client, func(t *testing.T) { test(t, client) })
	}
}

func (a *agent) is(client string) bool { return a.hook.Client.Name == client }

var geminiNames = map[string]string{
	"UserPromptSubmit": "BeforeAgent", "PreToolUse": "BeforeTool", "PostToolUse": "AfterTool", "Stop": "AfterAgent", "SessionEnd": "SessionEnd",
}

func (a *agent) event(name string, more fields) []byte {
	ev := maps.Clone(a.common)
	maps.Copy(ev, more)
	ev["hook_event_name"] = name
	if a.is(gemini) {
		ev["hook_event_name"] = geminiNames[name]
		delete(ev, "tool_use_id")
	}
	data, _ := json.Marshal(ev)
	return data
}

// outcome is what a client makes of some answers.
type outcome struct {
	denied, asked, nudged bool
	told                  string // to the model
	halt, shown           string // to the user
}

func (o outcome) and(p outcome) outcome {
	return outcome{o.denied || p.denied, o.asked || p.asked, o.nudged || p.nudged, o.told + p.told, o.halt + p.halt, o.shown + p.shown}
}

func (a *agent) send(name string, more fields) outcome {
	a.t.Helper()
	return a.read(a.hook.Answer(context.Background(), a.event(name, more)))
}

func (a *agent) read(out hook.Output) outcome {
	a.t.Helper()
	if out.Specific.Permission == "allow" || a.is(codex) && (out.Continue != nil || out.Specific.Permission == "ask") {
		a.t.Fatalf("%s must never get %+v", a.hook.Client.Name, out)
	}
	o := outcome{
		denied: out.Specific.Permission == "deny", asked: out.Specific.Permission == "ask", nudged: out.Decision == "block",
		told: out.Reason + out.Specific.Context, shown: out.SystemMessage,
	}
	if a.is(gemini) {
		o.denied = out.Decision == "deny"
	} else if o.denied {
		o.told += out.Specific.Why
	}
	if out.Continue != nil && !*out.Continue {
		o.halt = out.StopReason
	}
	return o
}

func (a *agent) prompt(text string) outcome {
	a.answers = nil
	return a.send("UserPromptSubmit", fields{"prompt": text})
}

// use is a call with the result that it has if it runs.
type use struct {
	tool   string
	args   fields
	result string
	failed bool
	effect func() // of running it
	id     string
}

func shell(command, result string) use {
	return use{tool: "Bash", args: fields{"command": command}, result: result}
}

func (a *agent) named(u use) use {
	a.calls++
	u.id = fmt.Sprint("call-", a.calls)
	return u
}

func (u use) fields() fields {
	return fields{"tool_name": u.tool, "tool_input": u.args, "tool_use_id": u.id}
}

func (a *agent) before(u use) outcome { return a.send("PreToolUse", u.fields()) }

// after wraps the result as the client does, with noise that differs at each call.
func (a *agent) after(u use) outcome {
	if u.effect != nil {
		u.effect()
	}
	ev, code := u.fields(), 0
	if u.failed {
		code = 1
	}
	switch {
	case a.is(claude) && u.failed:
		ev["error"] = u.result
		return a.send("PostToolUseFailure", ev)
	case a.is(claude):
		ev["tool_response"] = fields{"stdout": u.result, "stderr": "", "interrupted": false}
	case a.is(codex):
		ev["tool_response"] = fmt.Sprintf("Exit code: %d\nWall time: 0.%d seconds\nOutput:\n%s", code, a.calls, u.result)
	default:
		ev["tool_response"] = fields{"llmContent": fmt.Sprintf(
			"<untrusted_context>\nOutput: %s\nExit Code: %d\nProcess Group PGID: %d\n</untrusted_context>", u.result, code, 4000+a.calls)}
	}
	return a.send("PostToolUse", ev)
}

func (a *agent) batch(uses ...use) outcome {
	if !a.is(claude) {
		return outcome{}
	}
	var calls []fields
	for _, u := range uses {
		call := u.fields()
		call["tool_response"] = u.result
		calls = append(calls, call)
	}
	return a.send("PostToolBatch", fields{"tool_calls": calls})
}

// reply runs the calls of one reply side by side. The last to start ends first.
func (a *agent) reply(uses ...use) (o outcome) {
	a.t.Helper()
	var running []use
	for i := range uses {
		uses[i] = a.named(uses[i])
		verdict := a.before(uses[i])
		if verdict.denied {
			uses[i].result = "PreToolUse hook error: " + verdict.told
		} else {
			running = append([]use{uses[i]}, running...)
		}
		o = o.and(verdict)
	}
	for _, u := range running {
		o = o.and(a.after(u))
	}
	if o.halt != "" {
		return o
	}
	return o.and(a.batch(uses...))
}

func (a *agent) stop(text string) outcome {
	a.t.Helper()
	if !a.is(gemini) {
		return a.send("Stop", fields{"last_assistant_message": text})
	}
	if text == "" {
		text = "[no response text]"
	}
	a.answers = append(a.answers, text)
	o := a.send("Stop", fields{"prompt_response": strings.Join(a.answers, "\n")})
	if o.nudged {
		o = o.and(a.send("UserPromptSubmit", fields{"prompt": o.told}))
	}
	return o
}

func (a *agent) loseSession() {
	paths, _ := filepath.Glob(filepath.Join(a.hook.Journals, ".hooks", "*", "session"))
	for _, path := range paths {
		_ = os.Remove(path)
	}
}

func (a *agent) journals() []string {
	paths, _ := filepath.Glob(filepath.Join(a.hook.Journals, "*.jsonl"))
	return paths
}

// records returns those of the one journal, which must verify.
func (a *agent) records() []fsm.Record {
	a.t.Helper()
	paths := a.journals()
	if len(paths) != 1 {
		a.t.Fatalf("the journals are %q", paths)
	}
	return readJournal(a.t, paths[0])
}

func readJournal(t failer, path string) []fsm.Record {
	t.Helper()
	records, warnings, err := journal.Read(strings.NewReader(readFile(t, path)))
	if err == nil {
		err = fsm.Verify(records, guards.Policy{})
	}
	if err != nil || len(warnings) > 0 {
		t.Fatalf("%s: %v, %q", path, err, warnings)
	}
	return records
}

// steps returns the number of calls in each reply.
func steps(records []fsm.Record) (sizes []int) {
	for _, rec := range records {
		if rec.Reply != nil {
			sizes = append(sizes, len(rec.Reply.Calls))
		}
	}
	return sizes
}

func readFile(t failer, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return string(data)
}

func writeFile(t failer, path, content string) {
	t.Helper()
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, []byte(content), 0o600)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
}
