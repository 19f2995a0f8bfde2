package replay_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/states"
)

// Messages of a chat transcript, each with its comma.
const (
	user   = `{"role":"user","content":"Go."},`
	answer = `{"role":"assistant","content":"Done."},`
	empty  = `{"role":"assistant","content":""},`
	ask    = `{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"a","arguments":"{}"}}],"usage":{"prompt_tokens":9,"completion_tokens":1}},`
	askTwo = `{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"b"}},{"id":"2","function":{"name":"a"}}]},`
	result = `{"role":"tool","tool_call_id":"1","content":"same"},`
	second = `{"role":"tool","tool_call_id":"2","content":"same"},`
)

func laps(n int) string { return strings.Repeat(ask+result, n) }

func chat(messages string) string {
	return `{"model":"m","reward":1,"messages":[` + strings.TrimSuffix(messages, ",") + "]}"
}

func readOne(t testing.TB, data string) replay.Run {
	t.Helper()
	var runs []replay.Run
	for run, err := range replay.Read(strings.NewReader(data), "in") {
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	if len(runs) != 1 {
		t.Fatalf("read %d runs", len(runs))
	}
	return runs[0]
}

func policy(t testing.TB, yaml string) guards.Policy {
	t.Helper()
	p, warnings, err := guards.ParsePolicy([]byte(cmp.Or(yaml, "{}")))
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	return p
}

func mustReplay(t testing.TB, run replay.Run, p guards.Policy, own ...guards.Guard) replay.Report {
	t.Helper()
	report, err := run.Replay(p, own...)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// outline gives the state, steps/calls, each finding at step/call, and what was saved.
func outline(r replay.Report) string {
	s := fmt.Sprintf("%s %d/%d", r.State, r.Steps, r.Calls)
	for _, f := range r.Findings {
		s += fmt.Sprintf(", %s %s %d/%d", f.Guard, f.Action, f.Step, f.Call)
	}
	if r.CallsAfterHalt+r.TokensAfterHalt > 0 {
		s += fmt.Sprintf(", saved %d calls %d tokens", r.CallsAfterHalt, r.TokensAfterHalt)
	}
	return s
}

func TestShadowRuns(t *testing.T) {
	const quiet = "repeated_tool_call_notice: {enable: false}\n"
	refused := strings.Replace(ask, `"role"`, `"refusal":"No.","role"`, 1)
	for _, c := range []struct{ name, messages, policy, want string }{
		{"an answer is not nudged", user + answer, "", "DONE 1/0"},
		{"unless that is asked for", user + answer, "nudge: {on_finish: true}", "DONE 1/0, nudge nudge 1/0"},
		{"an empty reply", user + empty, "", "ERRS 1/0, nudge nudge 1/0"},
		{"a user turn at the end", user + answer + user, "", "WAIT 1/0"},
		{"a result at the end", user + laps(1), "", "WAIT 1/1"},
		{"a call at the end", user + ask, "", "TOOL 1/1"},
		{"the second of two results alone", user + askTwo + second, "", "TOOL 1/2"},
		{"no messages", "", "", "WAIT 0/0"},
		{"gaps", answer + answer + ask + answer, "", "DONE 4/1"},
		{"a refusal with calls", user + refused + result + answer, "", "DONE 2/1"},
		{"calls count through the run", user + askTwo + result + second + laps(2), "", "WAIT 3/4, repeat notice 3/4"},
		{"a user turn resets the count", user + laps(2) + user + laps(2), "", "WAIT 4/4"},
		{"a mended gap does not", user + laps(2) + answer + laps(1), "", "WAIT 4/3, repeat notice 4/3"},
		{"placeholders are no evidence", user + strings.Repeat(ask, 9) + answer, quiet + "loop: {enable: true}", "DONE 10/9"},
		{"polling", user + laps(9), "tools: {a: {polling: true}}", "WAIT 9/9"},
		{"only the first halt", user + laps(5), quiet + "budget: {steps: 2}", "WAIT 5/5, budget halt 2/0, saved 3 calls 30 tokens"},
		{"a denied call", user + askTwo + result + second, "budget: {calls_per_step: 1}", "WAIT 1/2, budget deny 1/2"},
		{"tokens", user + laps(2), "budget: {tokens: 10}", "WAIT 2/2, budget halt 1/0, saved 1 calls 10 tokens"},
		{"cost", user + laps(2), "budget: {cost: 1, prices: {m: {output: 1000000}}}", "WAIT 2/2, budget halt 1/0, saved 1 calls 10 tokens"},
		{"approval is no finding", user + laps(1), "tools: {a: {approval: true}}", "WAIT 1/1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := outline(mustReplay(t, readOne(t, chat(c.messages)), policy(t, c.policy))); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestCompactionForgets(t *testing.T) {
	const (
		compacted = `{"type":"compacted","payload":{"message":"So far."}}` + "\n"
		prompt    = `{"type":"response_item","payload":{"type":"message","role":"user","content":"Go."}}` + "\n"
		lap       = `{"type":"response_item","payload":{"type":"function_call","call_id":"1","name":"a","arguments":"{}"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"1","output":"same"}}` + "\n"
	)
	for data, want := range map[string]string{
		prompt + lap + lap + lap:                         "WAIT 3/3, repeat notice 3/3",
		compacted + prompt + lap + lap + compacted + lap: "WAIT 3/3",
	} {
		if got := outline(mustReplay(t, readOne(t, data), guards.Policy{})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLimitsThatCannotAct(t *testing.T) {
	for _, c := range []struct{ messages, policy, want string }{
		{laps(1), "budget: {time: 1s}", "budget.time cannot act"},
		{answer, "budget: {tokens: 5}", "no tokens are recorded"},
		{laps(1), "budget: {cost: 5}", `no price for the model "m"`},
	} {
		got := mustReplay(t, readOne(t, chat(user+c.messages)), policy(t, c.policy)).Warnings
		if len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%s: the warnings are %q", c.policy, got)
		}
	}
}

func TestReportAsJSON(t *testing.T) {
	got, err := json.Marshal(mustReplay(t, readOne(t, user+answer), guards.Policy{}))
	const want = `{"source":"in","index":0,"format":"openai-chat","state":"DONE","steps":1,"calls":0,"tools":{},"findings":[],"warnings":[],"meta":{}}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOwnGuards(t *testing.T) {
	run := readOne(t, chat(user+askTwo+result+second+laps(1)))
	byMeta := guards.OnCall("mine", func(v *guards.View, c *guards.Call) guards.Verdict {
		if c.Name == "a" && v.Meta["model"] == "m" && v.Meta["reward"] == "1" {
			return guards.Verdict{Action: guards.Halt}
		}
		return guards.Verdict{}
	})
	// A halt before a reply's calls saves those too.
	if got := outline(mustReplay(t, run, guards.Policy{}, byMeta)); got != "WAIT 2/3, mine halt 1/2, saved 3 calls 10 tokens" {
		t.Error(got)
	}
	allow := func(*guards.View) guards.Verdict { return guards.Verdict{} }
	for _, bad := range [][]guards.Guard{{nil}, {byMeta, byMeta}, {guards.OnStop("loop", allow)}, {guards.OnStop("", allow)}} {
		if _, err := run.Replay(guards.Policy{}, bad...); err == nil {
			t.Errorf("%v was taken", bad)
		}
	}
	if _, err := run.Records(guards.Policy{Budget: guards.Budget{Steps: -7}}); err == nil {
		t.Error("a senseless limit was taken")
	}
}

// Machines are used again, whatever state a run leaves them in.
func TestReplaysAreIndependent(t *testing.T) {
	var group sync.WaitGroup
	for _, messages := range []string{laps(7), ask, askTwo + result, answer, empty} {
		run := readOne(t, chat(user+messages))
		kept := must(run.Records(guards.Policy{}))(t)
		want := journalOf(t, kept)
		group.Go(func() {
			for range 20 {
				again, err := run.Records(guards.Policy{})
				if err != nil || journalOf(t, again) != want || journalOf(t, kept) != want {
					t.Errorf("the records changed: %v", err)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestReadGoesOnAfterDamage(t *testing.T) {
	var got []string
	for run, err := range replay.Read(strings.NewReader(chat(user)+"\n{oops}\n"+chat(user)+"\n"), "in") {
		got = append(got, fmt.Sprint(run.Index, err != nil && strings.HasPrefix(err.Error(), "in: line 2: ")))
	}
	if fmt.Sprint(got) != "[0 false 1 true 2 false]" {
		t.Error(got)
	}
}

func firstError(data, format string) error {
	for _, err := range replay.Read(strings.NewReader(data), "in", replay.WithFormat(format)) {
		return err
	}
	return nil
}

func TestReadRefuses(t *testing.T) {
	const header = `{"format":"agentfsm-journal","version":1}` + "\n"
	started := header + `{"seq":1,"kind":"configure","config":{}}` + "\n"
	for _, c := range []struct{ data, format, want string }{
		{user, "morse", "unknown format"},
		{user, replay.JournalFormat, "in: this looks like openai-chat, not agentfsm"},
		{started, "codex", "in: this looks like agentfsm, not codex"},
		{header, "", "in: the journal holds no record"},
		{header + "{}\n{}\n", "", "in: line 2: the record is damaged"},
	} {
		if err := firstError(c.data, c.format); err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, transcript.ErrNotTranscript) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	if err := firstError("# Notes\n", ""); !errors.Is(err, transcript.ErrNotTranscript) {
		t.Errorf("prose gave %v", err)
	}
}

// FuzzReplay holds that whatever can be read can be replayed, as records that a
// second machine takes.
func FuzzReplay(f *testing.F) {
	paths, _ := filepath.Glob("../fixtures/transcripts/*")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(data))
	}
	f.Add(chat(user + askTwo + second + laps(7) + empty + answer))
	f.Add(journalOf(f, looping(f)))
	f.Fuzz(func(t *testing.T, data string) {
		for run, err := range replay.Read(strings.NewReader(data), "in") {
			if err != nil {
				continue
			}
			p := guards.Policy{Language: "en"}
			records, err := run.Records(p)
			if err != nil {
				t.Fatal(err)
			}
			m := fsm.NewMachine()
			for _, rec := range records {
				if err := m.Apply(rec); err != nil {
					t.Fatal(err)
				}
			}
			r, totals := mustReplay(t, run, p), m.Totals()
			if r.Steps != totals.Steps || r.Calls != totals.Calls || run.Format != replay.JournalFormat && (r.State != m.State() || r.State == states.TPre) {
				t.Errorf("the report is %s, and the machine is in %s with %+v", outline(r), m.State(), totals)
			}
			if _, err := json.Marshal(r); err != nil {
				t.Error(err)
			}
		}
	})
}
