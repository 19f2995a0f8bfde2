package fsm_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

// deed is a reply with one call, told by what it means. The naive model of the
// loop guard compares meanings, where the guard has only the text.
type deed struct {
	topic   int
	outcome string
	serial  int // in the result, for the outcomes that have a number
	era     int // how many compactions came before it

	grade   string
	noticed bool
}

func (d deed) args() string { return fmt.Sprintf(`{"about":"topic%d"}`, d.topic) }

func (d deed) result() llm.Result {
	switch d.outcome {
	case "id":
		return llm.Result{Text: fmt.Sprintf("sent m-%d", d.serial)}
	case "count":
		return llm.Result{Text: fmt.Sprintf("%d left", 1000-d.serial)}
	case "lines":
		return llm.Result{Text: []string{"a\nb\nc", "c\na\nb"}[d.serial%2]}
	}
	return llm.Result{Text: d.outcome, IsError: true}
}

// gradeAfter needs no window, as a run has at most 32 replies.
func (d deed) gradeAfter(earlier []deed) string {
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(o deed) bool { return o.era < d.era })
	sinceNews := len(earlier)
	for sinceNews > 0 {
		if sinceNews--; earlier[sinceNews].grade == "news" {
			break
		}
	}
	same := func(o deed) bool { return o.topic == d.topic && o.outcome == d.outcome && d.outcome != "count" }
	switch repeats := slices.ContainsFunc(earlier[sinceNews:], same); {
	case repeats && d.outcome == "id":
		return "alike"
	case repeats:
		return "stale"
	case d.result().IsError && len(earlier) > 0 && earlier[len(earlier)-1].outcome == d.outcome:
		return "failing"
	case slices.ContainsFunc(earlier, same):
		return "check"
	}
	return "news"
}

// strikes is the manual's rule, read from the end of the run.
func strikes(run []deed) int {
	if run[len(run)-1].grade == "check" {
		return 0
	}
	twelfths := 0
	for i := len(run) - 1; run[i].grade != "news"; i-- {
		twelfths += map[string]int{"stale": 12, "alike": 6, "failing": 3}[run[i].grade]
		if run[i].grade == "check" && run[i-1].grade == "news" {
			twelfths += 12
		}
	}
	return twelfths / 12
}

// The machine is rebuilt from its JSON before one reply, so the guard also has to
// keep all that it knows in the state. It is a shadow run, and goes on past a halt.
func TestInvariant8TheLoopGuardAgreesWithANaiveModel(t *testing.T) {
	halts := 0
	checkTimes(t, 3, func(t *rapid.T) {
		p := guards.LoopPolicy{Enable: new(true), NoticeAfter: rapid.IntRange(1, 3).Draw(t, "notice")}
		p.HaltAfter = p.NoticeAfter + rapid.IntRange(1, 2).Draw(t, "halt")
		m := started(t, fsm.Config{
			Shadow: true, Foreign: true, Policy: guards.Policy{Loop: p, Repeat: guards.RepeatPolicy{Enable: new(false)}},
		})
		outcomes := rapid.SliceOfN(rapid.SampledFrom([]string{"lines", "id", "count", "denied", "broken"}), 1, 3).Draw(t, "outcomes")
		topics := rapid.SampledFrom([]int{0, 1, 3, 1000}).Draw(t, "topics")
		rarity := rapid.SampledFrom([]int{1, 8, 1000}).Draw(t, "rarity of compaction")
		rebuildAt := rapid.IntRange(2, 32).Draw(t, "rebuild at")
		var run []deed
		for n, era := 1, 0; n <= 32; n++ {
			if rapid.IntRange(0, rarity).Draw(t, "compact") == rarity {
				step(t, m, fsm.Event{Kind: fsm.EventForget})
				era++
			}
			d := deed{
				topic:   rapid.IntRange(0, topics).Draw(t, "topic"),
				outcome: rapid.SampledFrom(outcomes).Draw(t, "outcome"), serial: n, era: era,
			}
			d.grade = d.gradeAfter(run)
			run = append(run, d)
			want := guards.Allow
			if s := strikes(run); s >= p.HaltAfter && run[n-2].noticed {
				want = guards.Halt
			} else if s >= p.NoticeAfter {
				want = guards.Notice
				run[n-1].noticed = true
			}

			if n == rebuildAt {
				state := toJSON(t, m)
				m = fsm.NewMachine()
				must(t, json.Unmarshal([]byte(state), m))
			}
			step(t, m, calling("do", d.args()))
			rec := step(t, m, fsm.Event{Kind: fsm.EventResult, Step: n, Index: 1, Result: new(d.result())})
			action := guards.Allow
			if len(rec.Verdicts) > 0 {
				action = rec.Verdicts[0].Action
			}
			if action != want {
				t.Fatalf("reply %d got %q, want %q: %+v", n, action, want, run)
			}
			if action == guards.Halt {
				halts++
			}
		}
	})
	if halts == 0 {
		t.Error("no run was halted")
	}
}
