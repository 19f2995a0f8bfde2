package proxy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
)

const desk = `{loop: {enable: false}, rules: [{tool: fail, action: deny}],
  workflow: {start: identify, phases: {identify: {tools: [look, wait, fail], after: {wait: serve}}, serve: {}}}}`

var secrets = regexp.MustCompile(`secret\d`)

func secretsIn(text string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(secrets.FindAllString(text, -1)))), " ")
}

// clerk calls the tool that a prompt names, and says the same to everyone. It puts every
// secret that it was shown into its call to fail, which a rule then hides from the client.
type clerk struct {
	ids   string
	calls atomic.Int64
	shown atomic.Pointer[string]
}

func (m *clerk) Complete(_ context.Context, req llm.Request) (llm.Reply, error) {
	shown := secretsIn(req.System + strings.Join(outline(req.Messages), "\n"))
	m.shown.Store(&shown)
	last := req.Messages[len(req.Messages)-1]
	if strings.HasPrefix(last.Text, "This message is automatic") {
		last = req.Messages[len(req.Messages)-2]
	}
	tool, _, _ := strings.Cut(last.Text, "\n")
	if last.Role != llm.User || !slices.Contains([]string{"look", "wait", "pay", "fail"}, tool) {
		return llm.Reply{Text: "As you wish."}, nil
	}
	call := llm.Call{Name: tool, Args: "{}", ID: strings.ReplaceAll(m.ids, "#", fmt.Sprint(m.calls.Add(1)))}
	if tool == "fail" {
		call.Args = fmt.Sprintf(`{"for":%q}`, shown)
	}
	return llm.Reply{Calls: []llm.Call{call}}, nil
}

// server numbers an id that recurs in a request, which the mock would refuse.
func (m *clerk) server(t tb) http.HandlerFunc {
	server := llmtest.NewServer(m)
	t.Cleanup(server.Close)
	target, _ := url.Parse(server.URL)
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		n := 0
		body = regexp.MustCompile(`"`+m.ids+`"`).ReplaceAllFunc(body, func([]byte) []byte {
			n++
			return fmt.Appendf(nil, `"call_%d"`, (n+1)/2) // a call and its result
		})
		r.URL.Path = strings.TrimPrefix(r.URL.Path, "/base")
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}
}

type customer struct {
	*client
	secret string
	named  bool
	// verified is set once it has been, and keeps while it has sent back proof of that ever since.
	verified, keeps bool
}

func (c *customer) send(prompt string) (called string) {
	c.ran = nil
	c.run(prompt)
	return strings.TrimSuffix(strings.Join(c.ran, ""), "{}")
}

// cut keeps the exchanges that begin with the prompts from first up to end.
func (c *customer) cut(t *rapid.T, window bool) {
	var starts []int
	for i, message := range c.history {
		if message.Role == llm.User {
			starts = append(starts, i)
		}
	}
	if len(starts) == 0 {
		return
	}
	at := rapid.SampledFrom(starts).Draw(t, "cut")
	if window {
		c.history = c.history[at:]
	} else {
		c.history = c.history[:at]
	}
	hasID := slices.ContainsFunc(c.history, func(m llm.Message) bool { return len(m.Calls) > 0 })
	c.keeps = c.keeps && (c.named || hasID)
}

func TestNothingOfOneUserServesAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := rapid.SampledFrom(modes).Draw(t, "mode")
		styles := []string{"call_#", "call_Xk29dLqPz7Yw3RtB5mNc#", "call_0", "call_Xk29dLqPz7Yw3RtB5mNc81Va"}
		model := &clerk{ids: rapid.SampledFrom(styles).Draw(t, "ids")}
		r, _ := recording(t, Options{Policy: policy(t, desk)}, model.server(t))
		other, err := New(r.options)
		must(t, err)
		defer func() { must(t, other.Close()) }()

		marks := []string{"nothing", "key", "user", "name", "key, same name"}
		if rapid.Bool().Draw(t, "all anonymous") {
			marks = marks[:1]
		}
		var customers []*customer
		for i := range rapid.IntRange(2, 5).Draw(t, "users") {
			c := &customer{secret: fmt.Sprint("secret", i)}
			opts := []openai.Option{openai.WithReasoningEffort("")}
			switch rapid.SampledFrom(marks).Draw(t, "told apart by") {
			case "key":
				opts = append(opts, openai.WithKey(fmt.Sprint("key", i)))
			case "user":
				opts = append(opts, openai.WithExtraBody("metadata", json.RawMessage(fmt.Sprintf(`{"user_id":"u%d"}`, i))))
			case "name":
				c.named = true
				opts = append(opts, openai.WithHeader(runHeader, fmt.Sprint("run", i)))
			case "key, same name":
				c.named = true
				opts = append(opts, openai.WithKey(fmt.Sprint("key", i)), openai.WithHeader(runHeader, "run"))
			}
			c.client = r.client(m, opts...)
			c.system = rapid.SampledFrom([]string{"", "", c.secret}).Draw(t, "system")
			if rapid.Bool().Draw(t, "example") {
				c.history = []llm.Message{{Role: llm.User, Text: "Hi"}, {Role: llm.Assistant, Text: "An example."}}
			}
			c.between = func() {
				if rapid.Bool().Draw(t, "other proxy") {
					other = r.handler.Swap(other)
				}
			}
			customers = append(customers, c)
		}

		for range rapid.IntRange(0, 4).Draw(t, "equal turns") {
			for _, c := range customers {
				c.send("Hi")
			}
		}
		acts := []string{"tell", "Hi", "tell", "look", "wait", "pay", "pay", "fail", "fail", "window", "rewind", "restart"}
		for range rapid.IntRange(10, 30).Draw(t, "acts") {
			c := customers[rapid.IntRange(0, len(customers)-1).Draw(t, "user")]
			switch act := rapid.SampledFrom(acts).Draw(t, "act"); act {
			case "window", "rewind":
				c.cut(t, act == "window")
				continue
			case "restart":
				r.restart()
				continue
			case "tell":
				c.send("I am " + c.secret)
			case "wait":
				want(t, "the call", c.send(act), act)
				c.verified, c.keeps = true, true
			case "pay":
				if paid := c.send(act) == act; paid && !c.verified || !paid && c.keeps {
					t.Fatalf("%s: paid is %t, and verified %t", c.secret, paid, c.verified)
				}
			default:
				c.send(act)
			}
			if shown := *model.shown.Load(); shown != "" && shown != c.secret {
				t.Fatalf("a request of %s held %s", c.secret, shown)
			}
		}
		for _, records := range r.runs() {
			text, _ := json.Marshal(records)
			if found := secretsIn(string(text)); strings.Contains(found, " ") {
				t.Fatalf("a journal holds %s", found)
			}
		}
		want(t, "warnings", r.warned(), "")
	})
}

func TestStrangersWithOneExampleHistoryShareAJournalOnlyUntilTheyPart(t *testing.T) {
	r := serving(t, Options{Policy: policy(t, desk)}, obedient)
	var users []*client
	for range 3 {
		c := r.client(modes[0]).say("Hi")
		c.history = append(c.history, llm.Message{Role: llm.Assistant, Text: "An example."})
		users = append(users, c.say("look {}").steps(1))
	}
	want(t, "journals", len(r.runs()), 1)
	users[2].steps(1).run("wait {}")
	for i, c := range users {
		want(t, fmt.Sprint("user ", i, " pays"), c.pays(1), i == 2)
	}
}

func TestAWindowThatLooksLikeAnothersHistoryInheritsNothing(t *testing.T) {
	r := serving(t, Options{Policy: policy(t, desk)}, obedient)
	ann, bo := r.client(modes[0]), r.client(modes[0])
	bo.run("Good day")
	for range 5 {
		ann.run("Hi")
		bo.run("Hi")
	}
	ann.run("wait {}")
	bo.history = bo.history[2:]
	want(t, "he pays", bo.pays(1), false)
}

func TestEverySystemMessageTellsUsersApart(t *testing.T) {
	turns := []llmtest.Turn{llmtest.Say("Sorry."), llmtest.Call("fail", `{"card":"secret1"}`), llmtest.Say("Sorry.")}
	r, upstream := recording(t, Options{Policy: policy(t, "rules: [{tool: fail, action: deny}]")}, playing(t, turns...))
	send := func(customer, more string) {
		r.post(chatPath, `{"tools":[{"name":"fail"}],"messages":[{"role":"system","content":"Be brief."},`+
			`{"role":"system","content":"`+customer+`"},{"role":"user","content":"Pay."}`+more+`]}`)
	}
	const more = `,{"role":"assistant","content":"Sorry."},{"role":"user","content":"Why?"}`
	send("secret2", "")
	send("secret1", "")
	send("secret2", more)
	want(t, "secrets", secretsIn(upstream.last()), "secret2")
	send("secret1", more)
	wantIn(t, upstream.last(), "This call was not run")
}

func TestTheIDsOfAnotherOwnerShedNoCap(t *testing.T) {
	for _, stranger := range []openai.Option{openai.WithKey("another"), openai.WithExtraBody("user", json.RawMessage(`"bo"`))} {
		r, _ := scripted(t, Options{Policy: policy(t, desk)}, look)
		c := r.client(modes[0], stranger)
		c.history = r.client(modes[0]).say("Go.").steps(2).history
		_, err := c.ask()
		if failure, _ := errors.AsType[*llm.Error](err); failure == nil || failure.Status != http.StatusForbidden {
			t.Errorf("under a safety rule, got %v", err)
		}

		r, _ = scripted(t, Options{}, look)
		c = r.client(modes[0], stranger)
		c.history = r.client(modes[0]).say("Go.").steps(2).history
		c.steps(1)
		want(t, "journals without one", len(r.runs()), 2)
	}
}

func TestAGatewaysCredentialTellsOwnersApart(t *testing.T) {
	for name, differ := range map[string]bool{
		"Cf-Aig-Authorization": true, "Helicone-Auth": true, "X-Auth-Token": true, "X-Portkey-Virtual-Key": true, "X-Goog-Api-Key": true,
		"Ocp-Apim-Subscription-Key": true, "api_key": true, "access_token": true, "key": true, "Idempotency-Key": false, "Cookie": false,
	} {
		header := func(value string) string {
			return credentialOf(&http.Request{URL: &url.URL{}, Header: http.Header{name: {value}}})
		}
		query := func(value string) string {
			return credentialOf(&http.Request{URL: &url.URL{RawQuery: name + "=" + value}})
		}
		want(t, "the header "+name, header("a") != header("b"), differ)
		want(t, "the parameter "+name, query("a") != query("b"), differ)
	}
}

func TestARunIsListedUnderTheFirstNameOfItsUser(t *testing.T) {
	r, _ := recording(t, Options{}, playing(t, look))
	r.post(chatPath, `{"user":"ann","safety_identifier":"7f","messages":[{"role":"user","content":"Go."}]}`)
	want(t, "the user", r.runs()[0][0].Config.Meta["user"], "ann")
}

func TestAStoredResponseOfNoRunShedsNoRule(t *testing.T) {
	const tools = `"tools":[{"name":"wait"},{"name":"pay"}],`
	hello := llmtest.Say("Hello.")
	r, _ := recording(t, Options{Policy: policy(t, desk)}, playing(t, hello, llmtest.Call("wait", "{}"), hello, hello, pay))
	send := func(more string, previous int, input string) string {
		resp, text := r.post("/v1/responses", fmt.Sprintf(`{%s"previous_response_id":"resp_%d","input":%s}`, more, previous, input))
		return fmt.Sprint(resp.StatusCode, text)
	}
	// Requests without tools stand first and between, and the chain still holds.
	r.post("/v1/responses", `{"input":"Hi."}`)
	wantIn(t, send(tools, 1, `"It is me."`), `"wait"`)
	send("", 2, `[{"type":"function_call_output","call_id":"call_2_0","output":"verified"}]`)
	send("", 3, `"Thanks."`)
	wantIn(t, send(tools, 4, `"Pay."`), `"name":"pay"`)
	wantIn(t, send(tools+`"user":"bo",`, 4, `"Pay."`), "403", "of no run")
	wantIn(t, send(tools, 99, `"Pay."`), "403", "of no run")
	want(t, "journals", len(r.runs()), 1)
}

func TestAnIDKeepsItsRunThoughTheSystemPromptChanges(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		r, _ := scripted(t, Options{}, look)
		c := r.client(m, openai.WithReasoningEffort(""))
		c.between = func() {
			r.restart()
			c.system += " tick"
		}
		wantIn(t, c.run("Go."), halted)
		want(t, "journals", len(r.runs()), 1)
	})
}

func TestRequestsThatOverlapCannotPassACapTogether(t *testing.T) {
	const requests = 6
	var arrived sync.WaitGroup
	arrived.Add(requests)
	r := serving(t, Options{Policy: policy(t, "budget: {steps: 3, calls_per_step: 1}")}, llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if len(req.Messages) > 1 {
			arrived.Done()
			arrived.Wait()
		}
		return llm.Reply{Calls: []llm.Call{{Name: "pay", Args: "{}"}}}, nil
	}))
	history := r.client(modes[0]).say("Go.").steps(1).history
	var released atomic.Int64
	var clients sync.WaitGroup
	for range requests {
		clients.Go(func() {
			c := r.client(modes[0])
			c.history = history
			reply, _ := c.ask()
			released.Add(int64(len(reply.Calls)))
		})
	}
	clients.Wait()
	want(t, "calls after the first", released.Load(), 2)
	want(t, "journals", len(r.runs()), 1)
}

func TestACredentialIsHashedWithAKeyThatLiesOutsideTheJournals(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	t.Setenv(keyVariable, "")
	r, _ := scripted(t, Options{Policy: policy(t, desk)}, look)
	c := r.client(modes[0]).say("Go.").steps(1)
	r.restart()
	c.steps(1)
	key, err := os.ReadFile(filepath.Join(state, "agentfsm-proxy.key"))
	must(t, err)

	t.Setenv(keyVariable, string(key))
	r.restart()
	c.steps(1)
	t.Setenv(keyVariable, "another key")
	r.restart()
	_, err = c.ask()
	wantIn(t, fmt.Sprint(err), "another key")
}

// The journals in the folder were written by the first release with a proxy. In each, a
// check sent the model back from "Done." to a call, which is still open.
func TestAJournalWithoutAnOwnerIsClaimedOnce(t *testing.T) {
	const request = `{"model":"m","tools":[{"type":"function","function":{"name":"look"}}],"messages":[{"role":"system","content":%q},{"role":"user","content":"Go."},` +
		`{"role":"assistant","content":"Done.","tool_calls":[{"id":"call_0","type":"function","function":{"name":"look","arguments":"{}"}}]},` +
		`{"role":"tool","tool_call_id":"call_0","content":"ok"}]}`
	for _, session := range []string{"", "s1"} {
		r, upstream := recording(t, Options{}, playing(t, llmtest.Fail(llm.Transient, "overloaded"), look))
		must(t, os.CopyFS(r.dir, os.DirFS("../fixtures/proxy")))
		isServed := func(system, key string) bool {
			r.post(chatPath, fmt.Sprintf(request, cmp.Or(system, "Be brief.")), "Authorization", key, "Thread-Id", session)
			r.restart()
			return strings.Contains(upstream.last(), "two tests fail")
		}
		want(t, "the first request is served", isServed("", "a"), true)
		want(t, "another owner is served", isServed("", "b"), false)
		want(t, "a retry is served", isServed("", "a"), true)
	}
	r, upstream := recording(t, Options{}, playing(t, look))
	must(t, os.CopyFS(r.dir, os.DirFS("../fixtures/proxy")))
	r.post(chatPath, fmt.Sprintf(request, "Another system prompt."))
	want(t, "another history is served", strings.Contains(upstream.last(), "two tests fail"), false)
}
