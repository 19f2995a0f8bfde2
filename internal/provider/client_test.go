package provider_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
)

const (
	word = `data: {"choices":[{"delta":{"content":"word "}}]}` + "\n\n"
	done = "data: [DONE]\n\n"
)

func noRequest(t *testing.T) provider.Option {
	return through(func(r *http.Request) (*http.Response, error) {
		t.Errorf("a request went to %s", r.URL)
		return nil, io.EOF
	})
}

func TestClasses(t *testing.T) {
	for _, c := range []struct {
		class  llm.Class
		status int
		bodies []string
	}{
		{llm.Transient, 408, []string{""}},
		{llm.Transient, 409, []string{"{}"}},
		{llm.Transient, 500, []string{"null", "[]", `{"error":{"code":null}}`, "plain\ntext \x1b[2J"}},
		{llm.Transient, 503, []string{`{"error":{"code":503,"message":"Loading model"}}`}},
		{llm.ContextFull, 400, []string{`{"error":{"code":"context_length_exceeded"}}`, "prompt is too long", `{"object":"error","message":"This model's maximum context length is 9"}`,
			`{"detail":"exceeds the available context size"}`, "Please reduce the length of the messages", "maximum prompt length is 9", "The input token count (9) exceeds the maximum",
			`{"error":{"message":"Provider returned error","metadata":{"raw":"{\"message\":\"prompt is too long\"}"}}}`}},
		{llm.ContextFull, 400, []string{"prompt too long; exceeded max context length by 9 tokens", "The input (9 tokens) is longer than the model's context length (8 tokens).",
			"tokens to keep from the initial prompt is greater than the context length", "Your request exceeded model token limit: 8", `{"error":{"code":"1261"}}`,
			"context window exceeds limit", "Range of input length should be [1, 8]", "`inputs` tokens + `max_new_tokens` must be <= 8", "max_tokens must be at least 1, got -7.",
			"input length and `max_tokens` exceed context limit: 9 + 9 > 8", "prompt token count of 9 exceeds the limit of 8", "Current length is 9 while limit is 8"}},
		{llm.ContextFull, 500, []string{"Context size has been exceeded.",
			"context shift is disabled", "Input does not fit in context length. The input has 9 tokens, but the context length only supports 8 tokens.",
			"Your input exceeds the context window of this model."}},
		{llm.Transient, 429, []string{"Too many input tokens, please wait", `{"error":{"code":"1302"}}`,
			`{"error":{"message":"You exceeded your current quota","details":[{"violations":[{"quotaId":"GenerateRequestsPerMinutePerProject"}]}]}}`}},
		{llm.NoQuota, 429, []string{`{"error":{"type":"exceeded_current_quota_error"}}`, `{"error":{"code":"1113"}}`, "insufficient balance", `{"error":{"code":"project_spend_limit_exceeded"}}`,
			`{"error":{"details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProject"}]}]}}`}},
		{llm.ContextFull, 400, []string{"Prompt has 9,100 tokens, but the configured context size is 8,192 tokens", "tokens in request more than max tokens allowed",
			"too many tokens: the prompt cannot exceed 8", "The number of input tokens exceeds maximum length", "input length 9 exceeds maximum 8", "token limit exceeded",
			"The context length is only 8 tokens", "Request payload size exceeds the limit", `{"error":{"code":"context_overflow"}}`, "上下文长度超出最大限制"}},
		{llm.Transient, 500, []string{"Too many tokens, please wait before trying again.", `{"error":{"type":"ThrottlingException","message":"Too many input tokens"}}`}},
		{llm.NoQuota, 429, []string{`{"error":{"type":"budget_exceeded"}}`, "Your project has exceeded its monthly spending cap.", "Billing hard limit has been reached"}},
		{llm.NoQuota, 403, []string{"Key limit exceeded (total limit)"}},
		{llm.ContextFull, 413, []string{""}},
		{llm.RejectedCall, 400, []string{`{"error":{"code":"tool_use_failed","message":"near: prompt is too long"}}`}},
		{llm.RejectedCall, 500, []string{`{"error":"error parsing tool call: raw='{'"}`}},
		{llm.BadKey, 400, []string{`[{"error":{"code":400,"details":[{"reason":"API_KEY_INVALID"}]}}]`}},
		{llm.BadKey, 403, []string{"Forbidden"}},
		{llm.NoQuota, 400, []string{"Your credit balance is too low"}},
		{llm.NoQuota, 402, []string{"Insufficient Balance"}},
		{llm.UnknownModel, 400, []string{"Model Not Exist", "m is not a valid model ID", `{"type":"invalid_model"}`}},
		{llm.UnknownModel, 403, []string{`{"error":{"code":"model_not_found"}}`}},
		{llm.UnknownModel, 404, []string{`{"error":{"message":"model: m"}}`, `{"error":{"code":"DeploymentNotFound"}}`}},
		{llm.BadSetup, 404, []string{"404 page not found", ""}},
		{llm.BadSetup, 405, []string{"Method Not Allowed"}},
		{"", 400, []string{"messages.1.content.0: max_tokens is no block", `{"error":{"message":"Bad","failed_generation":"prompt is too long"}}`}},
		{llm.BadSetup, 500, []string{"Unsupported param: tools"}},
		{"", 400, []string{`{"error":{"message":"Bad","param":"messages"}}`, `{"error":{"message":"Bad","param":"None"}}`}},
		{"", 422, []string{`{"detail":[{"msg":"Extra inputs"}]}`}},
	} {
		for _, body := range c.bodies {
			t.Run(fmt.Sprint(c.status, body), func(t *testing.T) {
				_, err := client("openai", nowhere, answering(c.status, strings.NewReader(body))).Complete(t.Context(), ask())
				if e := failure(t, err, c.class); e.Status != c.status {
					t.Errorf("status %d", e.Status)
				}
			})
		}
	}
}

func TestServerNotRunning(t *testing.T) {
	refuse := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }}
	_, err := client("openai", nowhere, openai.WithHTTPClient(&http.Client{Transport: refuse})).Complete(t.Context(), ask())
	e := failure(t, err, llm.Transient)
	contains(t, e.Message+e.Hint, "cannot reach "+nowhere, "server is running")
	if !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("the cause is lost: %v", err)
	}
}

// llama.cpp hangs up after each stream without saying so, and a request that
// follows at once can meet the closed connection.
func TestServerHangsUpBeforeItsReply(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, err := client("openai", url).Complete(t.Context(), ask())
	contains(t, failure(t, err, llm.Transient).Message, "broke before any reply")

	for _, cause := range []error{
		io.ErrUnexpectedEOF,
		&net.OpError{Op: "read", Err: syscall.ECONNRESET},
		&net.OpError{Op: "write", Err: syscall.EPIPE},
		&net.OpError{Op: "readfrom", Err: &net.OpError{Op: "write", Err: net.ErrClosed}},
		errors.New("http: server closed idle connection"),
	} {
		_, err := client("openai", nowhere, through(func(*http.Request) (*http.Response, error) { return nil, cause })).Complete(t.Context(), ask())
		e := failure(t, err, llm.Transient)
		contains(t, e.Message+e.Hint, "broke before any reply", cause.Error(), "server's log")
	}
}

func TestWrongSchemeOrAPI(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"status":"ok"}`) })
	_, err := client("openai", strings.Replace(url, "http", "https", 1)).Complete(t.Context(), ask())
	contains(t, failure(t, err, llm.BadSetup).Hint, "http://")
	for api := range apis {
		_, err = client(api, url).Complete(t.Context(), ask())
		contains(t, failure(t, err, llm.BadSetup).Hint, "base URL")
	}
}

func TestConnectionBreaksInABody(t *testing.T) {
	for _, part := range []string{word, `{"choices":[`} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "9999")
			fmt.Fprint(w, part)
		})
		_, err := client("openai", url).Complete(t.Context(), ask())
		_ = failure(t, err, llm.Transient)
	}
}

// dripping sends a piece each interval, and then nothing.
func dripping(interval time.Duration, pieces ...string) provider.Option {
	return through(func(r *http.Request) (*http.Response, error) {
		if len(pieces) == 0 {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}
		body, w := io.Pipe()
		context.AfterFunc(r.Context(), func() { w.CloseWithError(r.Context().Err()) })
		go func() {
			for _, piece := range pieces {
				select {
				case <-time.After(interval):
					fmt.Fprint(w, piece)
				case <-r.Context().Done():
					return
				}
			}
		}()
		return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
	})
}

func TestTimeouts(t *testing.T) {
	repeat := func(s string, n int) []string { return strings.SplitAfter(strings.Repeat(s, n), "\n\n") }
	stream, minute := openai.WithStreaming(true), openai.WithIdleTimeout(time.Minute)
	for name, c := range map[string]struct {
		opts  []provider.Option
		after time.Duration // 0: no timeout
	}{
		"plain default":   {[]provider.Option{dripping(0)}, 30 * time.Minute},
		"stream default":  {[]provider.Option{stream, dripping(0)}, 5 * time.Minute},
		"stalled stream":  {[]provider.Option{stream, minute, dripping(time.Second, word)}, 61 * time.Second},
		"only pings":      {[]provider.Option{stream, minute, dripping(7*time.Second, repeat(": ping\n\n", 999)...)}, 6 * time.Minute},
		"slow but steady": {[]provider.Option{stream, minute, dripping(59*time.Second, append(repeat(word, 99)[:99], done)...)}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				_, err := client("openai", nowhere, c.opts...).Complete(t.Context(), ask())
				if c.after == 0 {
					if err != nil {
						t.Fatal(err)
					}
					return
				}
				contains(t, failure(t, err, llm.Transient).Message, "timed out")
				if took := time.Since(start); took != c.after || errors.Is(err, context.Canceled) {
					t.Errorf("after %v, want %v, and no cancellation: %v", took, c.after, err)
				}
			})
		})
	}
}

func TestClientTimeoutIsNoCancellation(t *testing.T) {
	_, err := client("openai", nowhere, through(func(*http.Request) (*http.Response, error) {
		return nil, context.DeadlineExceeded
	})).Complete(t.Context(), ask())
	if _ = failure(t, err, llm.Transient); errors.Is(err, context.DeadlineExceeded) {
		t.Error("the error passes for the caller's own deadline")
	}
}

func TestSlowWatcherIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		req := ask()
		req.OnText = func(string) { time.Sleep(time.Hour) }
		if _, err := client("openai", nowhere, openai.WithIdleTimeout(time.Second), dripping(0, word, word, done)).Complete(t.Context(), req); err != nil {
			t.Fatal(err)
		}
	})
}

func TestCancellation(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, word)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	cause := errors.New("the user left")
	req := ask()
	req.OnText = func(string) { cancel(cause) }
	for range 2 { // in the stream, then before the request
		if _, err := client("openai", url).Complete(ctx, req); !errors.Is(err, context.Canceled) || !errors.Is(err, cause) {
			t.Errorf("got %v", err)
		}
	}
}

type endless string

func (e endless) Read(p []byte) (n int, _ error) {
	for n+len(e) <= len(p) {
		n += copy(p[n:], e)
	}
	return n + copy(p[n:], e), nil
}

func TestSizes(t *testing.T) {
	text := strings.Repeat("long ", 1<<20)
	reply, err := client("openai", nowhere, answering(200, strings.NewReader(strings.Replace(word, "word ", text, 1)+done))).Complete(t.Context(), ask())
	if err != nil || reply.Text != text {
		t.Errorf("a line of 5 MiB gave %d bytes, %v", len(reply.Text), err)
	}
	_, err = client("openai", nowhere, answering(200, endless(text[:4000]))).Complete(t.Context(), ask())
	contains(t, failure(t, err, "").Message, "larger than")
	_, err = client("openai", nowhere, answering(500, endless(text[:4000]))).Complete(t.Context(), ask())
	if e := failure(t, err, llm.Transient); len(e.Message) > 1000 {
		t.Errorf("a message of %d bytes", len(e.Message))
	}
}

func TestALongErrorIsJudgedByItsEnds(t *testing.T) {
	quoted := strings.Repeat("word ", 1000)
	for class, body := range map[llm.Class]string{
		"":              "Cannot read: " + quoted + "the content was flagged " + quoted,
		llm.ContextFull: `{"error":{"message":"` + quoted + quoted + `","code":"context_length_exceeded"}}`,
	} {
		_, err := client("openai", nowhere, answering(400, strings.NewReader(body))).Complete(t.Context(), ask())
		_ = failure(t, err, class)
	}
}

func TestConnectionIsReused(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, word+done+strings.Repeat("\n", 30_000)) }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	c := client("openai", server.URL)
	for range 20 {
		if _, err := c.Complete(t.Context(), ask()); err != nil {
			t.Fatal(err)
		}
	}
	if connections.Load() == 20 {
		t.Error("each request made a connection")
	}
}

func TestConcurrentRequests(t *testing.T) {
	server := llmtest.NewServer(llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		return llm.Reply{Text: req.System}, nil
	}))
	defer server.Close()
	var wg sync.WaitGroup
	for api := range apis {
		c := client(api, server.URL, openai.WithStreaming(true), openai.WithExtraBody("seed", []byte("1")), openai.WithHeader("X-A", "b"))
		for i := range 8 {
			wg.Go(func() {
				req := ask()
				req.System = fmt.Sprint(api, i)
				if reply, err := c.Complete(t.Context(), req); err != nil || reply.Text != req.System {
					t.Errorf("%s: got %q, %v", req.System, reply.Text, err)
				}
			})
		}
	}
	wg.Wait()
}

func TestAFilteredPromptIsARefusal(t *testing.T) {
	for api := range apis {
		for status, body := range map[int]string{
			400: `{"error":{"code":"content_filter","message":"filtered","status":400}}`,
			200: `data: {"error":{"code":"content_policy_violation"}}` + "\n\n",
		} {
			reply, err := client(api, nowhere, answering(status, strings.NewReader(body))).Complete(t.Context(), ask())
			if err != nil || reply.Stop != llm.Refusal {
				t.Errorf("%s, %d: %+v, %v", api, status, reply, err)
			}
		}
	}
}

func TestACharacterSplitAcrossEvents(t *testing.T) {
	for want, pieces := range map[string][]string{
		"a😀b":     {`a\ud83d`, `\ude00b`},
		"😀😀":      {`\uD83D`, ``, `\uDE00\ud83d`, `\ude00`},
		`\😀`:      {`\\\ud83d`, `\ude00`},
		"😀":       {`\ud83d\ude00`},
		`\ud83d!`: {`\\ud83d`, `!`},
	} {
		var body strings.Builder
		for _, piece := range pieces {
			fmt.Fprintf(&body, `data: {"choices":[{"delta":{"content":"%s"}}]}`+"\n\n", piece)
		}
		body.WriteString("data: [DONE]\n\n")
		reply, err := client("openai", nowhere, answering(200, strings.NewReader(body.String()))).Complete(t.Context(), ask())
		if err != nil || reply.Text != want {
			t.Errorf("got %q, %v; want %q", reply.Text, err, want)
		}
	}
}
