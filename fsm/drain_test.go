package fsm_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

// drainAt drains a run at the nth thing that an observer sees, in a request or a call too.
// It counts the requests and calls that begin afterwards, but for those that had their
// start recorded and those of a group that was beginning side by side.
func drainAt(n int, late *int) []fsm.Option {
	drain := make(chan struct{})
	seen, committed := 0, false
	return []fsm.Option{fsm.WithDrain(drain), fsm.WithObserver(func(_ context.Context, o fsm.Observation) {
		seen++
		begins := o.Kind == fsm.ObserveEffect
		if seen > n && begins && !committed {
			*late++
		}
		if seen == n {
			close(drain)
			committed = begins || o.Kind == fsm.ObserveRecord && o.Record.Kind == fsm.EventStart
		} else if o.Kind == fsm.ObserveRecord && o.Record.Kind != fsm.EventSteer {
			committed = false
		}
	})}
}

// TestDrainAnywhere is TestCrashAnywhere for drains, after which the run is always the
// uninterrupted one.
func TestDrainAnywhere(t *testing.T) {
	drains := 0
	checkTimes(t, 0.4, func(t *rapid.T) {
		w := fullWorld(t)
		w.SteerAt = nil // A message that comes as the run stops is refused, and sent again later.
		rapid.SyncTest(t, func(t *rapid.T) {
			whole := timeless(t, recordsOf(t, (&play{world: w}).run(t).Journal))
			for n := 1; ; n++ {
				p, late := &play{world: w}, 0
				result, err := p.agent(t).Run(context.Background(), "go", append(drainAt(n, &late), w.attachTo("go"), fsm.WithRunID("run"))...)
				if !errors.Is(err, fsm.ErrDrained) {
					mustEnd(t, result, err)
					return
				}
				drains++
				result, err = p.agent(t).Resume(context.Background(), throughJSON(t, result.Journal.(*fsm.MemoryJournal)))
				mustEnd(t, result, err)
				if got := timeless(t, recordsOf(t, result.Journal)); late > 0 || !slices.Equal(whole, got) {
					t.Fatalf("drained at %d, with %d late starts:\n%s", n, late, cmp.Diff(whole, got))
				}
			}
		})
	})
	t.Logf("%d drains", drains)
}

// desk is an agent whose sub-agent pays twice. It returns the payments too.
func desk(t *testing.T, opts ...tools.Option) (*fsm.Agent, *[]int) {
	paid := new([]int)
	pay := tools.New("pay", "", func(ctx context.Context, in struct{ N int }) (string, error) {
		*paid = append(*paid, in.N)
		return "paid", ctx.Err()
	}, opts...)
	sub := newAgent(t, llmtest.Script(llmtest.Call("pay", `{"N":1}`), llmtest.Call("pay", `{"N":2}`), llmtest.Say("Paid.")), fsm.WithTools(pay))
	return newAgent(t, llmtest.Script(llmtest.Call("desk", `{"task":"Pay."}`), llmtest.Say("Done.")), fsm.WithTools(sub.AsTool("desk", ""))), paid
}

func TestDrainAnywhereInASubAgent(t *testing.T) {
	family := func(j fsm.Journal) []string {
		child, err := j.Child(t.Context(), 1, 1)
		must(t, err)
		return timeless(t, append(recordsOf(t, j), recordsOf(t, child)...))
	}
	agent, _ := desk(t)
	whole, err := agent.Run(t.Context(), "Go.", fsm.WithRunID("run"))
	must(t, err)
	for n := 1; ; n++ {
		agent, paid := desk(t)
		late := 0
		result, err := agent.Run(t.Context(), "Go.", append(drainAt(n, &late), fsm.WithRunID("run"))...)
		if !errors.Is(err, fsm.ErrDrained) {
			if err != nil || n < 15 {
				t.Fatalf("drained at %d: %v", n, err)
			}
			return
		}
		_, err = agent.Resume(t.Context(), result.Journal)
		if diff := cmp.Diff(family(whole.Journal), family(result.Journal)); err != nil || late > 0 || diff != "" || !slices.Equal(*paid, []int{1, 2}) {
			t.Fatalf("drained at %d: %v, %d late starts, payments %v\n%s", n, err, late, *paid, diff)
		}
	}
}

func TestADrainedProcessRecordsWhatItIsGiven(t *testing.T) {
	drain := make(chan struct{})
	close(drain)
	agent, paid := desk(t, tools.Approval())
	result, err := agent.Run(t.Context(), "Go.")
	must(t, err)
	_, err = agent.Resume(t.Context(), result.Journal, fsm.WithDrain(drain), fsm.WithDecision("1.1/1.1", fsm.Approve()), fsm.WithPrompt("And thanks."))
	if !errors.Is(err, fsm.ErrDrained) || len(*paid) > 0 {
		t.Fatalf("got %v, and the payments %v", err, *paid)
	}
	result, err = agent.Resume(t.Context(), result.Journal)
	if err != nil || len(*paid) != 1 || result.Waiting[0].ID != "1.1/2.1" {
		t.Fatalf("got %+v, %v, and the payments %v", result, err, *paid)
	}
	result, err = agent.Resume(t.Context(), result.Journal, fsm.WithDecision("1.1/2.1", fsm.Approve()))
	if err != nil || strings.Count(toJSON(t, result.Messages), "And thanks.") != 1 {
		t.Errorf("got %s, %v", toJSON(t, result.Messages), err)
	}
}

func TestADrainEndsWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := newAgent(t, llm.ModelFunc(func(context.Context, llm.Request) (llm.Reply, error) {
			return llm.Reply{}, &llm.Error{Class: llm.Transient, RetryAfter: 30 * time.Second}
		}))
		asking, _ := desk(t, tools.Approval())
		impatient := fsm.WithApprover(func(ctx context.Context, _ fsm.Waiting) fsm.Decision {
			<-ctx.Done()
			return fsm.Deny("nobody answered")
		})
		for agent, waiting := range map[*fsm.Agent]int{busy: 0, asking: 1} {
			drain, start := make(chan struct{}), time.Now()
			time.AfterFunc(time.Second, func() { close(drain) })
			result, err := agent.Run(t.Context(), "Go.", fsm.WithDrain(drain), impatient)
			standing, _ := fsm.Inspect(t.Context(), result.Journal)
			if !errors.Is(err, fsm.ErrDrained) || time.Since(start) != time.Second || len(standing.Waiting) != waiting {
				t.Errorf("after %v: %v, with %+v", time.Since(start), err, standing)
			}
		}
	})
}

func TestARunInAStoreHasOneOwner(t *testing.T) {
	store := journal.Folder(t.TempDir())
	var agent *fsm.Agent
	var refusals []error
	meddle := sync.OnceFunc(func() {
		_, resuming := agent.Resume(t.Context(), store.Journal("chat"), fsm.WithPrompt("Hello?"))
		_, running := agent.Run(t.Context(), "Hello?", fsm.WithJournal(store.Journal("chat")))
		refusals = []error{resuming, running, fsm.Steer(t.Context(), store.Journal("chat"), "Hello?")}
	})
	pay := tools.New("pay", "", func(context.Context, struct{}) (string, error) {
		meddle()
		return "paid", nil
	})
	agent = newAgent(t, llmtest.Script(llmtest.Call("pay", "{}"), llmtest.Say("Paid."), llmtest.Say("Bye.")), fsm.WithTools(pay))
	result, err := agent.Run(t.Context(), "Pay.", fsm.WithJournal(store.Journal("chat")))
	if err != nil || result.RunID != "chat" || resultsOf(result.Messages)[0].Text != "paid" {
		t.Fatalf("got %+v, %v", result, err)
	}
	for i, err := range refusals {
		if !errors.Is(err, journal.ErrLocked) {
			t.Errorf("attempt %d: got %v", i, err)
		}
	}
	_, err = agent.Resume(t.Context(), store.Journal("chat"), fsm.WithPrompt("Thanks."))
	must(t, err)
}
