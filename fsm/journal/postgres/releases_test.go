package postgres_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

func TestTheTablesOfEachReleaseGoOn(t *testing.T) {
	url := devserver.Postgres(t)
	dumps := must(filepath.Glob("../../../fixtures/postgres/*.sql"))
	if len(dumps) < 3 {
		t.Fatalf("found only %q", dumps)
	}
	for _, dump := range dumps {
		t.Run(filepath.Base(dump), func(t *testing.T) {
			sql := string(must(os.ReadFile(dump)))
			execute(t, "DROP TABLE IF EXISTS agentfsm_records, agentfsm_briefs, agentfsm_links;"+sql)
			store := open(t, url)
			if got := listed(t, store, journal.Query{}); got != "crashed stopped, ended ended, paused paused" {
				t.Errorf("got %s", got)
			}
			if id := must(store.Linked(t.Context(), "key")); (id == "ended") != strings.Contains(sql, "agentfsm_links") {
				t.Errorf("the link leads to %q", id)
			}

			const paid = "paid \x00 雨"
			payments := 0
			pay := func(context.Context, struct{}) (string, error) {
				payments++
				return paid, nil
			}
			agent := func(tool tools.Tool) *fsm.Agent {
				return must(fsm.NewAgent(llmtest.Script(llmtest.Say("Done.")), fsm.WithTools(tool)))
			}
			plain := agent(tools.New("refund", "", pay))
			top := agent(agent(tools.New("refund", "", pay, tools.Approval())).AsTool("desk", ""))
			for want, result := range map[string]fsm.Result{
				paid:      must(plain.Resume(t.Context(), store.Journal("ended"), fsm.WithPrompt("Thanks."))),
				"unknown": must(plain.Resume(t.Context(), store.Journal("crashed"))),
				"Done.":   must(top.Resume(t.Context(), store.Journal("paused"), fsm.WithDecision("1.1/1.1", fsm.Approve()))),
			} {
				if got := result.Messages[2].Results[0].Text; result.State != states.Done || !strings.Contains(got, want) {
					t.Errorf("%s is %s, and its call gave %q, want %q", result.RunID, result.State, got, want)
				}
			}
			if got := listed(t, store, journal.Query{}); payments != 1 || got != "crashed ended, ended ended, paused ended" {
				t.Errorf("after %d payments: %s", payments, got)
			}
			if deleted := must(store.Delete(t.Context(), "ended", "crashed", "paused")); len(deleted) != 3 || listed(t, store, journal.Query{}) != "" {
				t.Errorf("deleted %q", deleted)
			}
		})
	}
}
