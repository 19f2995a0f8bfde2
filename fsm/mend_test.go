package fsm_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

func TestMendedArgumentsAreWhatIsApprovedRunAndRecorded(t *testing.T) {
	const mended = `{"amount":3}`
	for _, spelt := range []string{`{"amount":"3","note":null}`, `{"amount":3.0}`, `{"amount":0.3e1}`} {
		var seen []string
		pay := tools.New("pay", "", func(ctx context.Context, _ struct {
			Amount int    `json:"amount"`
			Note   string `json:"note,omitempty"`
		}) (string, error) {
			seen = append(seen, string(tools.InvocationFrom(ctx).Args))
			return "paid", nil
		}, tools.Approval())
		model := llmtest.Script(llmtest.Call("pay", spelt), llmtest.Call("pay", `{"amount":"three"}`), llmtest.Say("Done."))
		agent, err := fsm.NewAgent(model, fsm.WithTools(pay),
			fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{Enable: new(false)}}),
			fsm.WithApprover(func(_ context.Context, call fsm.Waiting) fsm.Decision {
				seen = append(seen, call.Args)
				return fsm.Approve()
			}))
		if err != nil {
			t.Fatal(err)
		}
		j := new(fsm.MemoryJournal)
		if _, err := agent.Run(t.Context(), "Pay.", fsm.WithJournal(j)); err != nil {
			t.Fatal(err)
		}
		records, _ := j.Records(t.Context())
		for _, rec := range records {
			for _, v := range rec.Verdicts {
				if v.Action == guards.Rewrite {
					seen = append(seen, v.Args)
				}
			}
		}
		if want := slices.Repeat([]string{mended}, 3); !slices.Equal(seen, want) {
			t.Errorf("%s: the approver, the tool and the record saw %s", spelt, strings.Join(seen, " "))
		}
	}
}
