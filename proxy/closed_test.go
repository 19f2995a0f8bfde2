package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
)

const noPaying = "rules: [{tool: pay, action: deny}]"

func TestTheCallsOfARefusalAreJudged(t *testing.T) {
	const refusal = `{"choices":[{"finish_reason":"content_filter","message":{"tool_calls":[{"id":"a","function":{"name":"pay","arguments":"{}"}}]}}]}`
	r, _ := recording(t, Options{Policy: policy(t, noPaying)}, replying("application/json", refusal))
	_, text := r.post(chatPath, chatRequest)
	want(t, "the call is in "+text, strings.Contains(text, `"pay"`), false)
	wantIn(t, r.verdicts(), "1 deny")
}

func TestNoCallPassesInAnswerToARequestOfTheClientsOwn(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		r, _ := scripted(t, Options{Policy: policy(t, noPaying)}, pay)
		for _, prompt := range []string{"CRITICAL: Respond with TEXT ONLY", "[SUGGESTION MODE: What next?]"} {
			_, err := r.client(m).say(prompt).ask()
			wantIn(t, fmt.Sprint(err), "no step of the run")
		}
		title := llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "A title?"}}}
		_, err := r.client(m, openai.WithHeader("Thread-Id", "t")).model.Complete(t.Context(), title)
		wantIn(t, fmt.Sprint(err), "no step of the run")
	})
}

func TestOnlyTheFirstRoundHasTheIdempotencyKey(t *testing.T) {
	r, upstream := recording(t, Options{Policy: policy(t, noPaying)}, playing(t, pay, llmtest.Say("Done.")))
	r.post(chatPath, chatRequest, "Idempotency-Key", "k")
	want(t, "the first key", upstream.requests[0].Header.Get("Idempotency-Key"), "k")
	want(t, "the second key", upstream.requests[1].Header.Get("Idempotency-Key"), "")
}

func TestAHaltNamesItsReason(t *testing.T) {
	const header = "X-Agentfsm-Halt"
	r, _ := recording(t, Options{Policy: policy(t, "rules: [{tool: pay, action: halt}]")}, playing(t, pay))
	plain := strings.Replace(chatRequest, "true", "false", 1)
	for range 2 { // the second request meets a halt that stands
		resp, _ := r.post(chatPath, plain, runHeader, "a")
		want(t, "with a message", fmt.Sprint(resp.StatusCode, " ", resp.Header.Get(header)), "200 guard")
	}
	stream, err := http.Post(r.url+chatPath, "application/json", strings.NewReader(chatRequest))
	must(t, err)
	_, _ = io.Copy(io.Discard, stream.Body)
	must(t, stream.Body.Close())
	want(t, "after a stream", stream.Trailer.Get(header), "guard")
	resp, _ := r.haltingWithError().post(chatPath, plain)
	want(t, "with an error", fmt.Sprint(resp.StatusCode, " ", resp.Header.Get(header), " ", resp.Header.Get("X-Should-Retry")), "400 guard false")
}

func TestAHistoryThatOnlyTheServerSeesIsRefused(t *testing.T) {
	for watch, status := range map[bool]int{false: http.StatusBadRequest, true: http.StatusOK} {
		r, _ := recording(t, Options{Watch: watch}, replying("text/plain", "fine"))
		resp, _ := r.post("/v1/responses", `{"conversation":"c","input":"a"}`)
		want(t, "status", resp.StatusCode, status)
	}
}

func TestWebSocketsPassOnlyWhereNothingIsLost(t *testing.T) {
	for _, c := range []struct {
		watch        bool
		policy, path string
		status       int
	}{
		{true, noPaying, "/v1/responses", http.StatusOK},
		{false, "{}", "/v1/responses", http.StatusUpgradeRequired},
		{false, "{}", "/v1/realtime", http.StatusOK},
		{false, noPaying, "/v1/realtime", http.StatusBadRequest},
	} {
		r, _ := recording(t, Options{Watch: c.watch, Policy: policy(t, c.policy)}, replying("text/plain", "fine"))
		req, _ := http.NewRequest(http.MethodGet, r.url+c.path, nil)
		req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
		resp, err := http.DefaultClient.Do(req)
		must(t, err)
		must(t, resp.Body.Close())
		want(t, fmt.Sprint(c), resp.StatusCode, c.status)
		want(t, "it is reported", strings.Contains(r.warned(), "WebSocket"), c.status != http.StatusUpgradeRequired)
	}
}

// syncingStore notes whether the latest reply was written through to the disk.
type syncingStore struct {
	memoryStore
	synced bool
}

type syncingJournal struct {
	fsm.Journal
	store *syncingStore
}

func (s *syncingStore) Journal(id string) fsm.Journal {
	return syncingJournal{s.memoryStore.Journal(id), s}
}

func (j syncingJournal) AppendAll(ctx context.Context, records []fsm.Record, sync bool) error {
	j.store.synced = sync
	for _, rec := range records {
		if err := j.Append(ctx, rec); err != nil {
			return err
		}
	}
	return nil
}

func TestUnderASafetyRuleACallIsOnDiskBeforeItIsReleased(t *testing.T) {
	for p, synced := range map[string]bool{"{}": false, noPaying: true} {
		store := new(syncingStore)
		r, _ := scripted(t, Options{Store: store, Policy: policy(t, p)}, look)
		r.client(modes[0]).say("Go.").steps(1)
		want(t, p, store.synced, synced)
	}
}

func TestChecksDoNotBindASubAgent(t *testing.T) {
	for _, headers := range [][]string{
		{"X-Claude-Code-Session-Id", "s", "X-Claude-Code-Agent-Id", "a"},
		{"Thread-Id", "b", "X-Codex-Parent-Thread-Id", "a"},
		{runHeader, "b", parentHeader, "a"},
	} {
		r, upstream := recording(t, Options{Checks: []string{"false"}}, playing(t, llmtest.Say("Found it.")))
		r.post(chatPath, chatRequest, headers...)
		want(t, headers[0], len(upstream.sent()), 1)
	}
}

func TestAGuessedSubAgentStaysInItsPhase(t *testing.T) {
	r, _ := scripted(t, Options{Policy: policy(t, desk), Parent: func() string { return "a" }}, pay, llmtest.Say("Sorry."))
	c := r.client(modes[0])
	c.run("Go.")
	want(t, "calls", len(c.ran), 0)
}

func TestAGuessJoinsNoStrangerToAFamily(t *testing.T) {
	const rules = `rules: [{tool: pay, when: 'calls("wait").size() == 0', action: deny}]`
	var first string
	o := Options{Policy: policy(t, rules), Parent: func() string { return first }}
	o.OnRecord = func(runID string, _ fsm.Record) { first = cmp.Or(first, runID) }
	r := serving(t, o, obedient)
	r.client(modes[0]).run("wait {}")
	want(t, "a sub-agent pays", r.client(modes[0]).pays(1), true)
	want(t, "a named run pays", r.client(modes[0], openai.WithHeader(runHeader, "bo")).pays(1), false)
	want(t, "another owner pays", r.client(modes[0], openai.WithKey("another")).pays(1), false)
}

func TestAnthropicsBaseURLMayEndInV1OrNot(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.Path, http.StatusTeapot) }))
	defer upstream.Close()
	for _, base := range []string{"", "/v1"} {
		for _, path := range []string{"/messages", "/v1/messages"} {
			_, got := newRig(t, upstream.URL+base, Options{}).post(path, chatRequest)
			want(t, base+" and "+path, got, "/v1/messages\n")
		}
	}
}

func TestAReferenceToAHaltsMessageDoesNotReachTheServer(t *testing.T) {
	r, upstream := recording(t, Options{Policy: policy(t, "budget: {steps: 1}")}, playing(t, look))
	input := `{"role":"user","content":"Go."}`
	send := func() (last struct{ ID, CallID string }) {
		var reply struct{ Output []map[string]any }
		_, text := r.post("/v1/responses", `{"tools":[{"name":"look"}],"input":[`+input+`]}`)
		must(t, json.Unmarshal([]byte(text), &reply))
		last.ID, last.CallID = fmt.Sprint(reply.Output[0]["id"]), fmt.Sprint(reply.Output[0]["call_id"])
		return last
	}
	input += fmt.Sprintf(`,{"type":"function_call","call_id":%q,"name":"look"},{"type":"function_call_output","call_id":%[1]q}`, send().CallID)
	input += fmt.Sprintf(`,{"type":"item_reference","id":%q},{"role":"user","content":"Go on."}`, send().ID)
	send()
	wantIn(t, upstream.last(), halted, "Go on.")
	want(t, "a reference is sent", strings.Contains(upstream.last(), "item_reference"), false)
}

func TestAVerdictThatCannotBeObeyedIsRecordedAsIgnored(t *testing.T) {
	cooler := guards.OnRequest("cooler", func(*guards.View) guards.Verdict {
		return guards.Verdict{Action: guards.Adjust, Settings: &llm.Settings{Temperature: new(0.0)}}
	})
	r, _ := scripted(t, Options{Guards: []guards.Guard{cooler}}, llmtest.Say("Done."))
	r.client(modes[0]).run("Go.")
	want(t, "it is ignored", r.runs()[0][1].Verdicts[0].Ignored, true)
}
