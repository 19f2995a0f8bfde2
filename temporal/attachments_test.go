package temporal

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

func TestAttachmentsStayOutOfTheHistory(t *testing.T) {
	r := newRig(t)
	// It is more than one payload of Temporal's can hold.
	large := []llm.Attachment{{MediaType: "image/gif", Data: append([]byte("GIF89a"), make([]byte, 2<<20)...)}}
	camera := tools.New("camera", "", func(context.Context, struct{}) (tools.Output, error) {
		return tools.Output{Attachments: large}, nil
	})
	model := llmtest.Script(llmtest.Call("camera", "{}"), llmtest.Say("Seen."))
	agent, err := fsm.NewAgent(model, fsm.WithTools(camera), fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{OnFinish: new(false)}}))
	must(t, err)
	r.serve(agent)

	req := Request{Prompt: "Look.", Attachments: large}
	if _, err := r.Start(r.ctx, req); err == nil || !strings.Contains(err.Error(), "Client.Store") {
		t.Errorf("without a store: %v", err)
	}
	r.Store = r.store
	id, err := r.Start(r.ctx, req)
	must(t, err)
	r.rest(id)
	size := r.histories(id)[0].Size()
	must(t, r.PromptWith(r.ctx, id, "And this.", large...))
	r.rest(id)
	size += r.histories(id)[0].Size()
	if size > 100<<10 {
		t.Errorf("the histories have %d bytes", size)
	}
	seen := model.Requests()[2].Messages
	for i, got := range [][]llm.Attachment{seen[0].Attachments, seen[2].Results[0].Attachments(), seen[4].Attachments} {
		if len(got) != 1 || !bytes.Equal(got[0].Data, large[0].Data) {
			t.Errorf("attachment %d did not reach the model", i+1)
		}
	}
}

func TestASchedulesAttachmentsDoNotLookAbandoned(t *testing.T) {
	r, store := newRig(t), Folder(t.TempDir())
	r.Store = store
	id, err := r.Schedule(r.ctx, "0 3 * * *", Request{Prompt: "Look.", Attachments: []llm.Attachment{{MediaType: "image/gif", Data: []byte("GIF89a")}}})
	must(t, err)
	must(t, r.Temporal.ScheduleClient().GetHandle(r.ctx, id).Delete(r.ctx))
	listed, err := store.List(r.ctx, journal.Query{Meta: map[string]string{"schedule": id}})
	must(t, err)
	if len(listed) != 1 || !listed[0].Owned { // Pruning spares what is owned.
		t.Fatalf("got %+v", listed)
	}
	deleted, err := store.Delete(r.ctx, listed[0].ID)
	must(t, err)
	equal(t, "deleted", len(deleted), 1)
}

func TestAttachmentsInTheWrongStoreEndNoRun(t *testing.T) {
	r, g := newRig(t), newGate()
	r.serve(newAgent(t, script(llmtest.Call("slow", ""), llmtest.Say("Done.")), fsm.WithTools(tool{tools.Spec{Name: "slow"}, g.call})))
	r.Store = Folder(t.TempDir())
	picture := llm.Attachment{MediaType: "image/gif", Data: []byte("GIF89a")}
	id := r.start("Go.")
	r.await(g.entered)
	must(t, r.Steer(r.ctx, id, "Look.", picture))
	must(t, r.PromptWith(r.ctx, id, "Look.", picture))
	close(g.open)
	status := r.rest(id)
	equal(t, "answer", status.Answer, "Done.")
	equal(t, "warnings", strings.Count(asJSON(t, status.Warnings), "must share one store"), 2)
	equal(t, "what the model is told", strings.Count(asJSON(t, r.records(id)), "attachments of this message were lost"), 2)

	must(t, r.PromptWith(r.ctx, id, "Look.", picture))
	_, err := r.Wait(r.ctx, id)
	refused(t, err, "must share one store")
}
