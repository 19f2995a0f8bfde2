package fsm_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

// deed is a reply with one call, told by what it means. The naive model of the
// loop guard compares meanings, where the guard has only the text.
type deed struct {
	topic, padding int
	outcome        string
	serial         int // in the result, for the outcomes that have a number
	era            int // how many compactions came before it

	grade   string
	noticed bool
}

func (d deed) args() string {
	return fmt.Sprintf(`{"about":"topic%s%d"}`, strings.Repeat(" ", d.padding), d.topic)
}

func (d deed) result() llm.Result {
	switch d.outcome {
	case "id":
		return llm.Result{Text: fmt.Sprintf("sent m-%d", d.serial)}
	case "count":
		return llm.Result{Text: fmt.Sprintf("%d left", 1000-d.serial)}
	}
	return llm.Result{Text: d.outcome, IsError: d.outcome != "text"}
}

func (d deed) sameCall(o deed) bool { return d.topic == o.topic && d.padding == o.padding }
func (d deed) same(o deed) bool     { return d.sameCall(o) && d.result() == o.result() }
func (d deed) repeats() bool        { return d.grade == "stale" || d.grade == "alike" }

// gradeAfter needs no window, as a run has at most 32 replies.
func (d deed) gradeAfter(earlier []deed) string {
	var same, similar, loosely int
	stubbedIn := map[int]bool{}
	for _, o := range earlier {
		switch {
		case o.era < d.era && d.same(o):
			stubbedIn[o.era] = true
		case o.era < d.era:
		case d.same(o):
			same++
		case d.sameCall(o) && d.outcome == o.outcome:
			similar++
		case d.topic == o.topic && d.result() == o.result():
			loosely++
		}
	}
	switch {
	case same > 0:
		return "stale"
	case d.outcome == "count" && similar > 1: // the second result is the first to be read for counts
		return "new"
	case similar > 0, loosely > 0, len(stubbedIn) > 1:
		return "alike"
	case d.result().IsError:
		return "failed"
	}
	return "new"
}

// strikes is the manual's table, read from the end of the run.
func strikes(run []deed, p guards.LoopPolicy) int {
	now := run[len(run)-1]
	tail := func(deeds []deed, in func(deed) bool) []deed {
		start := len(deeds)
		for start > 0 && in(deeds[start-1]) {
			start--
		}
		return deeds[start:]
	}
	isStale := func(d deed) bool { return d.era == now.era && d.grade == "stale" }
	stale := len(tail(run, isStale))
	most := stale
	before := len(tail(run[:max(len(run)-stale-1, 0)], isStale))
	if stale >= p.NoticeAfter && before+stale-2 >= p.HaltAfter {
		most = max(most, before+stale-2)
	}
	fruitless := slices.Clone(tail(run, func(d deed) bool { return d.grade != "new" }))
	most = max(most, len(slices.DeleteFunc(fruitless, func(d deed) bool { return !d.repeats() }))-4)
	failing := tail(run, func(d deed) bool { return d.era == now.era && d.result().IsError && d.outcome == now.outcome })
	if slices.ContainsFunc(failing, deed.repeats) {
		return max(most, len(failing)-3)
	}
	return max(most, len(failing)-10)
}

// The machine is rebuilt from its JSON before one reply, so the guard also has to
// keep all that it knows in the state. It is a shadow run, and goes on past a halt.
func TestInvariant8TheLoopGuardAgreesWithANaiveModel(t *testing.T) {
	halts := 0
	checkTimes(t, 3, func(t *rapid.T) {
		p := guards.LoopPolicy{Enable: new(true), NoticeAfter: rapid.IntRange(1, 3).Draw(t, "notice")}
		p.HaltAfter = p.NoticeAfter + rapid.IntRange(1, 2).Draw(t, "halt")
		m := started(t, fsm.Config{
			Shadow: true, Policy: guards.Policy{Loop: p, Repeat: guards.RepeatPolicy{Enable: new(false)}},
		})
		outcomes := rapid.SliceOfN(rapid.SampledFrom([]string{"text", "id", "count", "denied", "broken"}), 1, 3).Draw(t, "outcomes")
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
				topic: rapid.IntRange(0, topics).Draw(t, "topic"), padding: rapid.IntRange(0, 2).Draw(t, "padding"),
				outcome: rapid.SampledFrom(outcomes).Draw(t, "outcome"), serial: n, era: era,
			}
			d.grade = d.gradeAfter(run)
			run = append(run, d)
			want := guards.Allow
			if s := strikes(run, p); s >= p.HaltAfter && run[n-2].noticed {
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
