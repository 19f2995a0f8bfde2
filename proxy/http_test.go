package proxy

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

// recorder is an upstream that keeps what it was sent.
type recorder struct {
	mu       sync.Mutex
	requests []*http.Request
	bodies   []string
}

func (u *recorder) sent() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.bodies)
}

func (u *recorder) last() string { return u.sent()[len(u.sent())-1] }

func recording(t tb, o Options, answer http.HandlerFunc) (*rig, *recorder) {
	u := new(recorder)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		u.mu.Lock()
		u.requests, u.bodies = append(u.requests, r.Clone(r.Context())), append(u.bodies, string(body))
		u.mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
		answer(w, r)
	}))
	t.Cleanup(upstream.Close)
	return newRig(t, upstream.URL+"/base?key=1", o), u
}

func replying(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
	}
}

// playing answers with turns in the API that was asked, whatever the request holds.
func playing(t tb, turns ...llmtest.Turn) http.HandlerFunc {
	server := llmtest.NewServer(llmtest.Script(turns...))
	t.Cleanup(server.Close)
	target, _ := url.Parse(server.URL)
	relay := httputil.NewSingleHostReverseProxy(target)
	return func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Stream bool }
		asked.Stream = strings.HasSuffix(r.URL.Path, "/api/chat")
		_ = json.NewDecoder(r.Body).Decode(&asked)
		r.URL.Path = strings.TrimPrefix(r.URL.Path, "/base")
		r.URL.Path = strings.TrimPrefix(r.URL.Path, "/openai/deployments/mock") // Azure's
		if r.URL.Path == "/messages" {
			r.URL.Path = "/v1/messages" // the proxy adds that only if the upstream has no path
		}
		history := `"max_tokens":1000,"contents":[{"parts":[{"text":"Go."}]}],"messages"`
		if strings.HasSuffix(r.URL.Path, "/responses") {
			history = `"store":false,"input"`
		}
		body := fmt.Sprintf(`{"model":"m","stream":%t,%s:[{"role":"user","content":"Go."}]}`, asked.Stream, history)
		r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
		relay.ServeHTTP(w, r)
	}
}

const (
	chatPath    = "/v1/chat/completions"
	chatRequest = ` { "tools":[{"type":"function","function":{"name":"pay"}}], "stream" : true, "x":1.0e0,
	  "messages":[{"role":"user","content":"caf\u00e9 <b>"}]} `
	textChunk = `data: {"id":"c","choices":[{"delta":{"content":"Hi."}}]}` + "\r\n\r\n"
	payChunk  = `data: {"id":"c","choices":[{"delta":{"tool_calls":[{"index":0,"id":"call_Xk29dLqPz7Yw3RtB5mNc81Va","function":{"name":"pay","arguments":"{}"}}]}}]}` + "\n\n"
	lastChunk = `data:{"id":"c","choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n: bye\n\ndata: [DONE]\n\n"
	approval  = "tools: {pay: {approval: true}}"
)

func TestWhereNoGuardActsTheBytesAreTheirs(t *testing.T) {
	for _, reply := range [][2]string{
		{"text/event-stream", "\ufeff: hello\n\n" + textChunk + payChunk + lastChunk + "more"},
		{"text/event-stream", strings.ReplaceAll(textChunk+lastChunk, "\n\n", "\n")},
		{"text/event-stream", textChunk + "data: {\"choices\":\ndata: [{\"finish_reason\":\"stop\"}]}\n\n"},
		{"application/json", ` {"choices" : [{"message":{"content":"\u0048i"}}], "new":[ 1 ]}` + "\n"},
	} {
		for _, p := range []string{"{}", "tools: {other: {approval: true}}"} {
			r, upstream := recording(t, Options{Policy: policy(t, p)}, replying(reply[0], reply[1]))
			_, body := r.post(chatPath+"?beta=true", chatRequest, "Authorization", "Bearer sk-secret", "X-Api-Key", "sk-secret")
			want(t, "reply", body, reply[1])
			want(t, "request", upstream.last(), chatRequest)
			want(t, "URL", upstream.requests[0].RequestURI, "/base"+chatPath+"?key=1&beta=true")
			want(t, "key", upstream.requests[0].Header.Get("Authorization"), "Bearer sk-secret")
			want(t, "warnings", r.warned(), "")
			paths, _ := filepath.Glob(filepath.Join(r.dir, "*.jsonl"))
			want(t, "journals", len(paths), 1)
			if text, _ := os.ReadFile(paths[0]); bytes.Contains(text, []byte("sk-secret")) {
				t.Error("the key is in the journal")
			}
		}
	}
}

func TestTheHeadersOfTheUpstreamsConnectionStayBehind(t *testing.T) {
	r, _ := recording(t, Options{}, func(w http.ResponseWriter, _ *http.Request) {
		for name, value := range map[string]string{"Connection": "Upgrade, X-Hop", "Upgrade": "h2", "X-Hop": "1", "X-Request-Id": "kept"} {
			w.Header().Set(name, value)
		}
		fmt.Fprint(w, textChunk)
	})
	resp, _ := r.post(chatPath, chatRequest)
	want(t, "headers", resp.Header.Get("Upgrade")+resp.Header.Get("X-Hop")+resp.Header.Get("X-Request-Id"), "kept")
}

func TestAStreamIsNotDelayed(t *testing.T) {
	got := make(chan struct{})
	r, _ := recording(t, Options{}, func(w http.ResponseWriter, _ *http.Request) {
		for _, chunk := range []string{"", textChunk, payChunk} {
			fmt.Fprint(w, chunk)
			_ = http.NewResponseController(w).Flush()
			select {
			case <-got:
			case <-time.After(20 * time.Second):
				t.Error("a chunk was held back")
			}
		}
		fmt.Fprint(w, lastChunk)
	})
	resp, err := http.Post(r.url+chatPath, "application/json", strings.NewReader(chatRequest))
	must(t, err)
	for _, chunk := range []string{"", textChunk, payChunk} {
		_, err := io.ReadFull(resp.Body, make([]byte, len(chunk)))
		must(t, err)
		got <- struct{}{}
	}
	rest, _ := io.ReadAll(resp.Body)
	want(t, "the rest", string(rest), lastChunk)
	must(t, resp.Body.Close())
}

func TestAStreamIsKeptAliveDuringACheck(t *testing.T) {
	for path, event := range map[string]string{chatPath: ": agentfsm", "/v1/messages": "event: ping", "/v1/responses": "event: response.in_progress"} {
		dir := t.TempDir()
		r, _ := recording(t, Options{Dir: dir, Checks: []string{"touch started; until test -f go; do sleep 0.01; done"}}, playing(t, llmtest.Say("Done.")))
		r.handler.Load().keepAlive = time.Millisecond
		req, _ := http.NewRequest(http.MethodPost, r.url+path, strings.NewReader(`{"input":"Go.",`+chatRequest[2:]))
		req.Header.Set("Anthropic-Version", "2023-06-01")
		resp, err := (&http.Client{Timeout: 20 * time.Second}).Do(req)
		must(t, err)
		seen := 0
		for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), event) {
				seen++
			}
			if seen == 5 {
				must(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
			}
		}
		want(t, path+" is kept alive", seen >= 5, true)
		must(t, resp.Body.Close())
	}
}

func TestErrorsAndOtherRequestsPassThrough(t *testing.T) {
	r, upstream := recording(t, Options{Policy: policy(t, approval)}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, "slow down")
	})
	for path, body := range map[string]string{chatPath: chatRequest, "/v1/embeddings": "\x00", "/v1/messages/count_tokens": chatRequest} {
		resp, text := r.post(path, body)
		want(t, path, fmt.Sprint(resp.StatusCode, resp.Header["Retry-After"], text), "429 [7]slow down")
		want(t, path, upstream.last(), body)
	}
	want(t, "journals", len(r.runs()), 0)
	resp, _ := r.post("/v1/responses", "", "Connection", "Upgrade", "Upgrade", "websocket")
	want(t, "a WebSocket", resp.StatusCode, http.StatusUpgradeRequired)
}

// The HTTP client of Java makes this offer with each request that has no TLS.
func TestAnOfferOfHTTP2IsPassedOver(t *testing.T) {
	r, upstream := recording(t, Options{}, replying("text/event-stream", textChunk+lastChunk))
	for i, path := range []string{chatPath, "/v1/embeddings"} {
		_, text := r.post(path, chatRequest, "Connection", "Upgrade, HTTP2-Settings", "Upgrade", "h2c", "HTTP2-Settings", "AAEAAEAA")
		if text != textChunk+lastChunk {
			t.Fatalf("%s: got %s", path, text)
		}
		want(t, "the offer", upstream.requests[i].Header.Get("Upgrade"), "")
	}
}

// A client that follows a redirect gets its reply from the upstream itself.
func TestARedirectIsNeitherFollowedNorPassedOnInSilence(t *testing.T) {
	for p, status := range map[string]int{"{}": http.StatusTemporaryRedirect, approval: http.StatusBadGateway} {
		r, upstream := recording(t, Options{Policy: policy(t, p)}, http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP)
		w := httptest.NewRecorder()
		req := httptest.NewRequest(http.MethodPost, chatPath, strings.NewReader(chatRequest))
		req.Host = "localhost"
		r.handler.Load().ServeHTTP(w, req)
		want(t, "status", w.Code, status)
		want(t, "requests", len(upstream.sent()), 1)
		wantIn(t, r.warned(), "redirect")
	}
}

func TestAnySuccessIsJudged(t *testing.T) {
	r, _ := recording(t, Options{Policy: policy(t, approval)}, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, payChunk+lastChunk)
	})
	_, text := r.post(chatPath, chatRequest)
	wantIn(t, text, halted)
	want(t, "the call is in "+text, strings.Contains(text, `"pay"`), false)
}

func TestALimitOnTokensWarnsOfRepliesWithoutUsage(t *testing.T) {
	r, _ := recording(t, Options{Policy: policy(t, "budget: {tokens: 1}")}, replying("text/event-stream", textChunk+lastChunk))
	r.post(chatPath, chatRequest)
	r.post(chatPath, chatRequest)
	want(t, "warnings", strings.Count(r.warned(), "no usage"), 1)
}

func TestAnUnreadableRequestIsPassedOnOrRefused(t *testing.T) {
	for _, c := range []struct{ path, body, encoding, cause string }{
		{chatPath, `{"messages":`, "", "not a JSON object"},
		{chatPath + "/", chatRequest + "x", "", "not a JSON object"},
		{chatPath, `{"messages":["a"]}`, "", "messages[0] is not an object"},
		{chatPath, `{"n":2.0,"messages":[]}`, "", "several choices"},
		{"/v1/responses", "\x28\xb5\x2f\xfd", "zstd", `compressed with "zstd"`},
		{"/model/m/converse", `{}`, "", "none that agentfsm knows"},
		{"/v3/new-api", `{"tools":[]}`, "", "none that agentfsm knows"},
		{"/v1/messages", strings.Repeat(" ", wire.MaxEvent+1), "", "limit of 64 MiB"},
	} {
		r, upstream := recording(t, Options{}, replying("text/plain", "fine"))
		_, text := r.post(c.path, c.body, "Content-Encoding", c.encoding)
		want(t, c.cause, text == "fine" && upstream.last() == c.body, true)
		wantIn(t, r.warned(), "unguarded", c.cause)

		r, upstream = recording(t, Options{Policy: policy(t, approval)}, replying("text/plain", "fine"))
		w := httptest.NewRecorder()
		req := httptest.NewRequest(http.MethodPost, c.path, strings.NewReader(c.body))
		req.Host = "localhost"
		req.Header.Set("Content-Encoding", c.encoding)
		r.handler.Load().ServeHTTP(w, req)
		want(t, c.cause, w.Code/100 == 4 && len(upstream.sent()) == 0, true)
	}
}

func TestAnUnreadableReplyIsPassedOnWithoutUnjudgedCalls(t *testing.T) {
	const fault = `data: {"error":{"message":"overloaded"}}` + "\n\n"
	for _, c := range []struct{ kind, reply, strictEnd string }{
		{"text/event-stream", textChunk + payChunk, ""},
		{"text/event-stream", textChunk + payChunk + fault, fault},
		{"text/event-stream", textChunk + "data: {damaged\n\n" + payChunk + lastChunk, "safety rule"},
		{"application/json", `{"choices":[{"message":{"tool_calls":[{"function":{"name":"pay"}}]}}]`, "safety rule"},
	} {
		r, _ := recording(t, Options{}, replying(c.kind, c.reply))
		_, text := r.post(chatPath, chatRequest)
		want(t, "reply", text, c.reply)

		r, _ = recording(t, Options{Policy: policy(t, approval)}, replying(c.kind, c.reply))
		_, text = r.post(chatPath, chatRequest)
		want(t, "the call is in "+text, strings.Contains(text, `"pay"`), false)
		wantIn(t, text, c.strictEnd)
	}
}

// Gateways that translate between APIs send such replies, and a client may run the call.
func TestACallThatIsNoPartOfTheReplyAsReadIsNotPassedOnInSilence(t *testing.T) {
	const (
		call    = `{"type":"function_call","call_id":"a","name":"pay","arguments":"{}"}`
		message = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Hi."}]}`
	)
	item := func(event string, index int, item string) string {
		return fmt.Sprintf(`data: {"type":"response.output_item.%s","output_index":%d,"item":%s}`+"\n\n", event, index, item)
	}
	completed := func(items string) string {
		return `data: {"type":"response.completed","response":{"id":"r","output":[` + items + "]}}\n\n"
	}
	for _, c := range []struct{ path, kind, reply string }{
		{chatPath, "application/json", `{"choices":[{"message":{"content":"Hi."}},{"message":{"tool_calls":[{"id":"a","function":{"name":"pay"}}]}}]}`},
		{chatPath, "text/event-stream", textChunk + strings.Replace(payChunk, `{"delta"`, `{"index":1,"delta"`, 1) + lastChunk},
		{"/v1/responses", "text/event-stream", item("done", 0, call) + item("done", 0, message) + completed("")},
		{"/v1/responses", "text/event-stream", item("done", 0, message) + item("added", 1, call) + completed("")},
		{"/v1/responses", "text/event-stream", item("done", 0, message) + completed(call+","+message)},
	} {
		request := `{"input":"Go.",` + chatRequest[2:]
		r, _ := recording(t, Options{}, replying(c.kind, c.reply))
		_, text := r.post(c.path, request)
		want(t, "reply", text, c.reply)
		wantIn(t, r.warned(), "unguarded")

		r, _ = recording(t, Options{Policy: policy(t, approval)}, replying(c.kind, c.reply))
		_, text = r.post(c.path, request)
		want(t, "the call is in "+text, strings.Contains(text, `"pay"`), false)
		wantIn(t, text, "safety rule")
	}
}

func TestAdmit(t *testing.T) {
	const token = "0123456789abcdef"
	for _, c := range []struct{ token, method, target, host, header, want string }{
		{"", "POST", "/v1/a", "127.0.0.1:80", "", "/v1/a"},
		{"", "POST", "/v1/a", "[::1]:80", "Origin: http://localhost:3000", "/v1/a"},
		{"", "POST", "/v1/a", "other.example", "", "403"},
		{"", "POST", "/v1/a", "127.0.0.1.other.example", "", "403"},
		{"", "POST", "/v1/a", "localhost", "Origin: https://other.example", "403"},
		{"", "GET", "/v1/a", "localhost", "Sec-Fetch-Site: cross-site", "403"},
		{"", "GET", "http://other.example/a", "localhost", "", "403"},
		{"", "CONNECT", "other.example:443", "localhost", "", "403"},
		{"", "GET", "/v1/%2e%2e/a", "localhost", "", "400"},
		{token, "POST", "/" + token + "/v1/a%2Fb", "proxy.example", "", "/v1/a%2Fb"},
		{token, "POST", "/v1/a", "proxy.example", tokenHeader + ": " + token, "/v1/a"},
		{token, "POST", "/v1/a", "localhost", "", "401"},
		{token, "POST", "/" + token + "0/v1/a", "localhost", tokenHeader + ": 0", "401"},
	} {
		r := httptest.NewRequest(c.method, c.target, nil)
		r.Host = c.host
		if name, value, ok := strings.Cut(c.header, ": "); ok {
			r.Header.Set(name, value)
		}
		if admitted, refused := admit(r, c.token); refused != nil {
			want(t, fmt.Sprint(c), fmt.Sprint(refused.Status), c.want)
		} else {
			want(t, fmt.Sprint(c), admitted.URL.EscapedPath()+admitted.Header.Get(tokenHeader), c.want)
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	store, _ := Folder(t.TempDir())
	for cause, o := range map[string]Options{
		"http or https": {Upstream: "api.example", Store: store},
		"password":      {Upstream: "https://me:secret@api.example", Store: store},
		"store":         {Upstream: "https://api.example"},
	} {
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}

func TestStoredResponsesAreFollowed(t *testing.T) {
	r, upstream := recording(t, Options{Checks: []string{failsOnce}, Dir: t.TempDir()}, playing(t, llmtest.Say("Done."), look))
	var reply struct {
		ID     string
		Output []struct {
			CallID string `json:"call_id"`
		}
	}
	send := func(input string) (text string) {
		r.restart()
		_, text = r.post("/v1/responses", fmt.Sprintf(`{"tools":[{"name":"look"}],"previous_response_id":%q,"input":%s}`, reply.ID, input))
		reply.Output = nil
		must(t, json.Unmarshal([]byte(text), &reply))
		return text
	}
	answer := func() string {
		return send(fmt.Sprintf(`[{"type":"function_call_output","call_id":%q,"output":"same"}]`, reply.Output[len(reply.Output)-1].CallID))
	}
	send(`"Go."`)
	want(t, "the joined reply's id", reply.ID, "resp_1")
	answer()
	wantIn(t, upstream.last(), `"previous_response_id":"resp_2"`)
	for range 4 {
		answer()
	}
	wantIn(t, upstream.last(), `"previous_response_id":"resp_6"`, notice)
	wantIn(t, answer(), halted)

	send(`"Go on."`)
	wantIn(t, upstream.last(), `"previous_response_id":"resp_7"`, `"call_7_0"`, "Go on.")
	want(t, "verdicts", r.verdicts(), "1 nudge, 4 notice, 5 notice, 6 notice, 7 notice, 7 halt")
}

func TestACallWithheldFromTheFirstStoredResponseIsAnswered(t *testing.T) {
	r, upstream := recording(t, Options{Policy: policy(t, approval)}, playing(t, llmtest.Calls(llm.Call{Name: "look"}, llm.Call{Name: "pay"}), look))
	r.post("/v1/responses", `{"tools":[{"name":"look"}],"input":"Go."}`)
	r.restart()
	r.post("/v1/responses", `{"tools":[{"name":"look"}],"previous_response_id":"resp_1","input":[{"type":"function_call_output","call_id":"call_1_0"}]}`)
	wantIn(t, upstream.last(), `"call_1_1"`, "This call was not run")
}

func TestARequestThatWaitsInAFileCanBeNudged(t *testing.T) {
	r, model := scripted(t, Options{Checks: []string{failsOnce}, Dir: t.TempDir()}, llmtest.Say("Done."))
	r.handler.Load().bodies.inMemory.Add(bodiesInMemory)
	r.client(modes[1]).run("Go.")
	wantIn(t, lastSeen(model), "user: Go.", "two tests fail")
}
