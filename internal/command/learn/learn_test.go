package learn

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	_ "github.com/agentfsm/agentfsm/guards/when"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/internal/testkit/shareddata"
	"github.com/agentfsm/agentfsm/replay"
)

var isOK = summary.Label{Key: "ok", Value: "true"}

// chat makes a run of calls, each written as "tool ARGS RESULT".
func chat(t *testing.T, ok bool, prompt string, calls ...string) replay.Run {
	t.Helper()
	messages := []map[string]any{{"role": "user", "content": prompt}}
	for _, call := range calls {
		parts := strings.SplitN(call, " ", 3)
		function := map[string]any{"name": parts[0], "arguments": parts[1]}
		messages = append(messages, map[string]any{"role": "assistant", "tool_calls": []any{map[string]any{"id": "c", "function": function}}},
			map[string]any{"role": "tool", "tool_call_id": "c", "content": parts[2]})
	}
	data, _ := json.Marshal(map[string]any{"ok": ok, "messages": append(messages, map[string]any{"role": "assistant", "content": "Done."})})
	for run, err := range replay.Read(strings.NewReader(string(data)), "made up") {
		if err == nil {
			return run
		}
	}
	t.Fatal("no run")
	return replay.Run{}
}

func learnFrom(t *testing.T, good summary.Label, runs []replay.Run) *Result {
	t.Helper()
	l := Learner{Good: good}
	for _, run := range runs {
		s, err := l.Read(run)
		if err != nil {
			t.Fatal(err)
		}
		l.Add(s)
	}
	r, err := l.Learn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// planted makes runs in which # is the number of the prompt. Every third one fails.
func planted(t *testing.T, n int, good, failed string) (runs []replay.Run) {
	for i := range n {
		script := strings.ReplaceAll(map[bool]string{true: good, false: failed}[i%3 > 0], "#", fmt.Sprint(i))
		runs = append(runs, chat(t, i%3 > 0, fmt.Sprintf("Mend a%d and b%[1]d.", i), strings.Split(script, ";")...))
	}
	return runs
}

func TestEachKindIsFoundWhereItIsPlanted(t *testing.T) {
	for name, scripts := range map[string][2]string{
		"put-id-seen":          {`put {"id":"a#"} ok`, `put {"id":"z#"} ok`},
		"put-after-get":        {`get {} ok;put {} ok`, `put {} ok;get {} ok`},
		"put-after-get-for-id": {`get {"id":"a#"} ok;put {"id":"a#"} ok`, `get {"id":"b#"} ok;put {"id":"a#"} ok`},
		"test-owed":            {`test {} ok`, `other {} ok`},
		"test-owed-after-put":  {`test {} ok;put {} ok;test {} ok`, `test {} ok;put {} ok`},
		"put-once":             {`put {} ok`, `put {} ok;put {} ok`},
		"put-once-per-id":      {`put {"id":"a#"} ok;put {"id":"b#"} ok`, `put {"id":"a#"} ok;put {"id":"a#"} ok`},
		"put-has-id":           {`put {"id":"z#"} ok`, `put {} ok`},
		"put-mode-known":       {`put {"mode":"soft"} ok`, `put {"mode":"hard"} ok`},
	} {
		r := learnFrom(t, isOK, planted(t, 60, scripts[0], scripts[1]))
		if len(r.Rules) != 1 || r.Rules[0].Name != name || r.Flagged.Failed != r.HeldOut.Failed || r.Flagged.Good != 0 {
			t.Errorf("want only %s, and a perfect score:\n%s", name, r.Config())
		}
	}
}

func TestArgumentsThatCannotBeReadCountAgainstARule(t *testing.T) {
	r := learnFrom(t, isOK, planted(t, 60, `put "a#" ok;put {"id":"a#"} ok`, `put {"id":"z#"} ok`))
	if len(r.Rules)+r.Dropped > 0 {
		t.Error(r.Config())
	}
}

func TestOneTaskRunManyTimesProvesLittle(t *testing.T) {
	runs := slices.Repeat(planted(t, 4, `put {"id":"a#"} ok`, `put {"id":"z#"} ok`), 50)
	for _, good := range []summary.Label{isOK, {}} {
		if r := learnFrom(t, good, runs); len(r.Rules)+r.Dropped > 0 || !strings.Contains(r.String(), "too few") {
			t.Error(r.Config())
		}
	}
}

func TestRulesThatFailOnHeldOutPromptsAreNotWritten(t *testing.T) {
	runs := planted(t, 60, `put {"id":"a#"} ok`, `put {"id":"z#"} ok`)
	for i, run := range runs {
		if s, _ := new(Learner).Read(run); s.heldOut != nil {
			run.Meta["ok"] = []byte(fmt.Sprint(i%3 == 0))
		}
	}
	if r := learnFrom(t, isOK, runs); len(r.Rules) > 0 || r.Dropped != 1 || !strings.HasSuffix(r.Config(), "rules: []\n") {
		t.Error(r.Config())
	}
}

func TestOddNamesAndValuesStayText(t *testing.T) {
	good := `it's {} ok;* {} ok;put {"a'b":"a#","in":"a#","id":"a#"} ok`
	failed := `put {"a'b":"z","in":"z","id":"'\nrules:\u2028\u0085\ufffe\u001b"} ok`
	r := learnFrom(t, isOK, planted(t, 60, good, failed))
	if policy, _, err := guards.ParsePolicy([]byte(r.Config())); err != nil || len(policy.Rules) != 1 || policy.Rules[0].Name != "put-id-seen" {
		t.Errorf("%v:\n%s", err, r.Config())
	}
}

// Each kind is written twice, in CEL and in Go.
func TestKindsJudgeAsTheirConditionsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var runs []replay.Run
	for range 150 {
		var calls []string
		for range random.IntN(5) {
			calls = append(calls, pick("get", "put")+" "+
				pick(`{}`, `{"id":"a"}`, `{"id":"b"}`, `{"id":"c"}`, `{"id":7}`, `{"id":7.0}`, `{"id":"7"}`, `{"id":["a"]}`)+" "+pick("ok", "b 7", "Error: c"))
		}
		runs = append(runs, chat(t, true, "Mend a.", calls...))
	}
	onPut, onID := scope{tool: "put"}, scope{tool: "put", arg: "id"}
	for _, k := range kinds {
		e := evidence{candidate: map[*kind]candidate{
			seen: {scope: onID}, oncePer: {scope: onID}, afterSame: {scope: onID, other: "get"}, oneOf: {scope: onID, choices: `"c"`},
			once: {scope: onPut}, after: {scope: onPut, other: "get"}, given: {scope: onPut, other: "id"},
			owed: {other: "get"}, owedFor: {scope: scope{cause: "put"}, other: "get"},
		}[k]}
		e.kind = k
		e.good.applies = []*trace{{}}
		policy, _, err := guards.ParsePolicy([]byte(rulesAsYAML([]Rule{e.rule(false)})))
		if err != nil {
			t.Fatal(err)
		}
		for i, run := range runs {
			s, _ := new(Learner).Read(run)
			report, err := run.Replay(policy)
			first := slices.IndexFunc(report.Findings, func(f replay.Finding) bool { return f.Guard == "rule" })
			if m := e.brokenAt(s.trace); err != nil || (m == nil) != (first < 0) || m != nil && m.step != report.Findings[first].Step {
				t.Errorf("%s, run %d: broken at %+v, but the findings are %+v (%v)", k.name, i, m, report.Findings, err)
			}
		}
	}
}

func TestOnWorkBench(t *testing.T) {
	var runs []replay.Run
	in := &batch.Batch{Paths: []string{shareddata.Path(t, "transcripts", "openai-chat", "workbench")}}
	for run, err := range batch.Map(t.Context(), in, func(run replay.Run) (replay.Run, error) { return run, nil }) {
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	success := summary.Label{Key: "success", Value: "true"}
	r := learnFrom(t, success, runs)
	t.Log(r)
	if len(r.Rules) == 0 || share(r.Flagged.Failed, r.HeldOut.Failed) < 0.3 || share(r.Flagged.Good, r.HeldOut.Good) > 0.015 {
		t.Error(r)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(runs), func(i, j int) { runs[i].Meta, runs[j].Meta = runs[j].Meta, runs[i].Meta })
	if r := learnFrom(t, success, runs); len(r.Rules) > 0 {
		t.Errorf("with the labels shuffled:\n%s", r.Config())
	}
}

func TestWithoutOutcomesItListsTheRest(t *testing.T) {
	runs := planted(t, 60, `put {"id":"a#"} ok`, `put {"id":"a#"} ok`)
	for i := range 3 {
		runs = append(runs, chat(t, true, fmt.Sprint("Guess ", i), `put {"id":"z"} ok`))
	}
	r := learnFrom(t, summary.Label{}, runs)
	if r.Rules[0].Name != "put-id-seen" || len(r.Exceptions) != 3 || !strings.Contains(r.String(), "made up, run 0, step 1: put-id-seen") {
		t.Error(r, r.Config())
	}
}
