package proxy

import (
	"bufio"
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// program returns the command, built once.
func program(b testing.TB) string {
	const variable = "AGENTFSM_TEST_PROGRAM"
	if os.Getenv(variable) == "" {
		path := filepath.Join(b.TempDir(), "agentfsm")
		must(b, exec.Command("go", "build", "-o", path, "../cmd/agentfsm").Run())
		b.Setenv(variable, path)
	}
	return os.Getenv(variable)
}

func start(b testing.TB, cmd *exec.Cmd) {
	must(b, cmd.Start())
	b.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

func startProgram(b *testing.B, upstream string) (url string, pid int) {
	cmd := exec.Command(program(b), "proxy", "--upstream", upstream, "--journals", b.TempDir())
	out, err := cmd.StdoutPipe()
	must(b, err)
	start(b, cmd)
	line, err := bufio.NewReader(out).ReadString('\n')
	must(b, err)
	return strings.TrimSpace(line), cmd.Process.Pid
}

// benchKey goes with every timed request, since LiteLLM does not start without one.
var benchKey = "sk-" + rand.Text() + rand.Text()

func startLiteLLM(b *testing.B, path, upstream string) (url string, pid int) {
	url = "http://127.0.0.1:4000" // the namespace is ours alone
	cmd := exec.Command(path, "--model", "openai/m", "--api_base", upstream+"/v1", "--host", "127.0.0.1", "--port", "4000", "--telemetry", "False")
	cmd.Env = append(quietEnv(b.TempDir(), upstream), "LITELLM_MASTER_KEY="+benchKey)
	start(b, cmd)
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
		if resp, err := http.Get(url + "/health/liveliness"); err == nil {
			must(b, resp.Body.Close())
			return url, cmd.Process.Pid
		}
	}
	b.Fatal("LiteLLM did not start")
	return "", 0
}

// processorTime returns the milliseconds that a process has run. A busy machine
// distorts that less than it does the clock. It needs Linux.
func processorTime(pid int) (ms float64) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range paths {
		var ns float64
		text, _ := os.ReadFile(path)
		_, _ = fmt.Sscan(string(text), &ns)
		ms += ns / 1e6
	}
	return ms
}

func benchCall(n int) string {
	return fmt.Sprintf(`{"role":"assistant","content":null,"tool_calls":[{"id":"call_%d","type":"function","function":{"name":"read","arguments":"{\"path\":\"f%[1]d\"}"}}]}`, n)
}

// benchRequest holds 50 results of 4 kB, and then short ones.
func benchRequest(prompt string, steps int, stream bool) string {
	var body strings.Builder
	fmt.Fprintf(&body, `{"model":"m","stream":%t,"tools":[{"type":"function","function":{"name":"read"}}],"messages":[{"role":"user","content":%q}`, stream, prompt)
	for n := range steps {
		lines := 1
		if n < 50 {
			lines = 100
		}
		text := strings.Repeat(fmt.Sprintf(`\tif word%03d := \"a line\"; ok { go() }\n`, n), lines)
		fmt.Fprintf(&body, `,%s,{"role":"tool","tool_call_id":"call_%d","content":"%s"}`, benchCall(n), n, text)
	}
	return body.String() + "]}"
}

// BenchmarkAddedTime sends each request straight to a mock, through the proxy and, if
// AGENTFSM_TEST_LITELLM names that program, through LiteLLM. Use -benchtime 100x.
func BenchmarkAddedTime(b *testing.B) {
	litellm := os.Getenv("AGENTFSM_TEST_LITELLM")
	program(b)
	if litellm != "" && !isolated(b, "-test.run=^$", "-test.bench=AddedTime", "-test.benchtime="+flag.Lookup("test.benchtime").Value.String()) {
		b.SkipNow()
	}
	var step atomic.Int64
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":"c","object":"chat.completion","created":1,"model":"m","choices":[{"index":0,"finish_reason":"tool_calls","message":%s}]}`, benchCall(int(step.Load())))
	}))
	b.Cleanup(mock.Close)
	ours, ourPID := startProgram(b, mock.URL)
	urls, theirPID := []string{mock.URL, ours}, 0
	if litellm != "" {
		theirs, pid := startLiteLLM(b, litellm, mock.URL)
		urls, theirPID = append(urls, theirs), pid
	}
	for _, c := range []struct {
		name string
		next func(i int) (prompt string, steps int)
	}{
		{"next step", func(i int) (string, int) { return "Go on.", 50 + i }},
		{"same request", func(int) (string, int) { return "Again.", 50 }},
		{"unseen history", func(i int) (string, int) { return fmt.Sprint("Task ", i), 50 }},
	} {
		b.Run(c.name, func(b *testing.B) {
			times := make([][]time.Duration, len(urls))
			ourTime, theirTime := -processorTime(ourPID), -processorTime(theirPID)
			for i := 0; b.Loop(); i++ {
				prompt, steps := c.next(i)
				step.Store(int64(steps))
				body := benchRequest(prompt, steps, false)
				for j, url := range urls {
					req, _ := http.NewRequest(http.MethodPost, url+chatPath, strings.NewReader(body))
					req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + benchKey}}
					begin := time.Now()
					resp, err := http.DefaultClient.Do(req)
					must(b, err)
					text, _ := io.ReadAll(resp.Body)
					must(b, resp.Body.Close())
					times[j] = append(times[j], time.Since(begin))
					wantIn(b, string(text), fmt.Sprint("call_", steps))
				}
			}
			median := func(j int) float64 { return slices.Sorted(slices.Values(times[j]))[len(times[j])/2].Seconds() * 1000 }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(1)-median(0), "ms-added")
			ourTime, theirTime = ourTime+processorTime(ourPID), theirTime+processorTime(theirPID)
			b.ReportMetric(ourTime/float64(b.N), "ms-CPU")
			if litellm != "" {
				b.ReportMetric(ourTime/theirTime, "CPU-ratio")
				b.ReportMetric(median(2)-median(0), "ms-added-by-LiteLLM")
				b.ReportMetric((median(1)-median(0))/(median(2)-median(0)), "ratio")
			}
		})
	}
}

// BenchmarkOpenStreams reports the proxy's peak resident memory once 1,000
// conversations, which all begin at once, each have a stream open. It needs Linux.
func BenchmarkOpenStreams(b *testing.B) {
	program(b)
	for name, steps := range map[string]int{"first request": 0, "200 kB history": 50} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(peakWithOpenStreams(b, steps), "MB")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func peakWithOpenStreams(b *testing.B, steps int) float64 {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, textChunk)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer mock.Close()
	defer mock.CloseClientConnections()
	url, pid := startProgram(b, mock.URL)
	head, tail, _ := strings.Cut(benchRequest("Task NUMBER", steps, true), "NUMBER")
	patient := &http.Client{Transport: &http.Transport{}}
	var opening sync.WaitGroup
	for i := range 1000 {
		opening.Go(func() {
			body := io.MultiReader(strings.NewReader(head), strings.NewReader(fmt.Sprintf("%04d", i)), strings.NewReader(tail))
			req, _ := http.NewRequest(http.MethodPost, url+chatPath, body)
			req.ContentLength = int64(len(head) + 4 + len(tail))
			resp, err := patient.Do(req)
			if err == nil {
				b.Cleanup(func() { _ = resp.Body.Close() })
				_, err = io.ReadFull(resp.Body, make([]byte, len(textChunk)))
			}
			want(b, "error", err, nil)
		})
	}
	opening.Wait()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(b, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kB float64
	_, err = fmt.Sscan(line, &kB)
	must(b, err)
	return kB * 1024 / 1e6
}
