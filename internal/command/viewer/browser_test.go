package viewer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	_ "github.com/agentfsm/agentfsm/guards/when"
	"github.com/agentfsm/agentfsm/internal/command/viewer/browsertest"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

// stage is what testdata/viewer.mjs is given: URLs, a file and a folder.
type stage struct {
	Few       string `json:"few"` // a finished, a looping and a hostile run
	File      string `json:"file"`
	Thousands string `json:"thousands"`
	Odd       string `json:"odd"`   // runs with parallel calls, long and right-to-left text
	Large     string `json:"large"` // runs with a long prompt and line, with a loop, and with a check
	Ruled     string `json:"ruled"` // runs under a rule with a condition
	Live      string `json:"live"`
	Folder    string `json:"folder"` // the one that Live follows
}

func TestInABrowser(t *testing.T) {
	browsertest.Require(t)
	few := open(t, finished, looping, hostile, "<img src=x>")
	few.runs[2].outcomes[""].Source = `<img src=x onerror="window.hacked=1">`
	var many strings.Builder
	line := oneLine(t, finished)
	for i := range 1198 {
		fmt.Fprintf(&many, `{"trial":%d,%s`, i, line[1:])
	}
	dir := t.TempDir()
	thousands := open(t, looping, hostile, save(t, filepath.Join(dir, "finished.jsonl"), many.String()))
	s := stage{
		File: save(t, filepath.Join(dir, "runs.html"), string(writeFile(t, few))), Folder: t.TempDir(),
		Few: serve(t, withHold(few.Handler())), Thousands: serve(t, thousands.Handler()),
		Odd: serve(t, open(t, "testdata/odd.jsonl", "../../../fixtures/v1/library.jsonl").Handler()),
	}
	s.Large = serve(t, open(t, largeRuns(t)).Handler())
	rule := guards.Rule{Tool: "send_receipt", When: `last("get_order").result.email != args.to`, Action: guards.RuleDeny}
	ruled, err := Open(t.Context(), []string{"../../../fixtures/replay/refunds.jsonl"}, nil, guards.Policy{Rules: []guards.Rule{rule}})
	if err != nil {
		t.Fatal(err)
	}
	s.Ruled = serve(t, ruled.Handler())
	s.Live = serve(t, withLiveRun(t, s.Folder, open(t, s.Folder).Handler()))
	argument, _ := json.Marshal(s)
	browsertest.Run(t, "testdata/viewer.mjs", string(argument))
}

func largeRuns(t *testing.T) (dir string) {
	dir = t.TempDir()
	save(t, filepath.Join(dir, "a.json"), oneLine(t, looping))
	save(t, filepath.Join(dir, "long.json"), `[{"role":"user","content":"`+strings.Repeat("hay ", 100)+`needle\n in it"},
		{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"read","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"c","content":"`+strings.Repeat("x", 3e6)+`"}]`)
	agent, err := fsm.NewAgent(replies(llm.Reply{Text: "Done."}), fsm.WithCheck("tests", func(context.Context, string) error { return nil }))
	if err != nil {
		t.Fatal(err)
	}
	file, err := journal.Create(filepath.Join(dir, "checked.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = agent.Run(t.Context(), "Finish.", fsm.WithJournal(file))
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	return dir
}

func serve(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

// withHold delays replies. From /hold?TEXT until /release, each answer to a question
// that has TEXT in it is held back, and /held waits until one is.
func withHold(next http.Handler) http.Handler {
	var mu sync.Mutex
	var text string
	var held, released chan struct{}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		var wait chan struct{}
		switch {
		case r.URL.Path == "/hold":
			text, held, released = r.URL.RawQuery, make(chan struct{}, 100), make(chan struct{})
		case r.URL.Path == "/release":
			text = ""
			close(released)
		case r.URL.Path == "/held":
			wait = held
		case text != "" && strings.Contains(r.URL.RawQuery, text):
			held <- struct{}{}
			wait = released
		}
		mu.Unlock()
		if wait != nil {
			select {
			case <-wait:
			case <-r.Context().Done():
			}
		}
		next.ServeHTTP(w, r)
	})
}

// withLiveRun has a real agent write a journal in dir. It starts at the first /next,
// and each further one lets a call to "wait" return, or answers a request for approval.
// Its sub-agent is denied a call and halts, and its second phase is approved.
func withLiveRun(t *testing.T, dir string, next http.Handler) http.Handler {
	turns := make(chan struct{})
	await := func() {
		select {
		case <-turns:
		case <-t.Context().Done():
		}
	}
	tool := func(name string, do func(), opts ...tools.Option) tools.Tool {
		return tools.New(name, "", func(_ context.Context, in map[string]int) (string, error) {
			do()
			return strings.Repeat(fmt.Sprintln("line of", name, string(rune('a'+in["n"]))), 30), nil
		}, opts...)
	}
	call := func(name string, n int) llm.Reply {
		return llm.Reply{Calls: []llm.Call{{Name: name, Args: fmt.Sprintf(`{"n":%d}`, n)}}}
	}
	play := func() error {
		helper, err := fsm.NewAgent(replies(call("risky", 0), call("risky", 1)),
			fsm.WithTools(tool("risky", func() {}, tools.Approval())), fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Steps: 1}}))
		if err != nil {
			return err
		}
		var script []llm.Reply
		for n := range 8 {
			script = append(script, call("look", n))
		}
		script = append(script, call("wait", 0), llm.Reply{Calls: []llm.Call{{Name: "helper", Args: `{"task":"Take a risk."}`}}}, llm.Reply{Text: "Planned."}, llm.Reply{Text: "All done."})
		agent, err := fsm.NewAgent(replies(script...),
			fsm.WithTools(tool("look", func() {}), tool("wait", await), helper.AsTool("helper", "")),
			fsm.WithPolicy(guards.Policy{Workflow: guards.Workflow{Start: "plan", Phases: map[string]guards.Phase{
				"plan": {Next: "ship"}, "ship": {Approval: new(true)},
			}}}),
			fsm.WithApprover(func(_ context.Context, w fsm.Waiting) fsm.Decision {
				await()
				if w.Phase != "" {
					return fsm.Approve()
				}
				return fsm.Deny("Too risky.")
			}))
		if err != nil {
			return err
		}
		file, err := journal.Create(filepath.Join(dir, "live.jsonl"))
		if err != nil {
			return err
		}
		var picture bytes.Buffer
		if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 3, 2))); err != nil {
			return err
		}
		attached := fsm.WithAttachments(llm.Attachment{Name: "map.png", MediaType: "image/png", Data: picture.Bytes()})
		_, err = agent.Run(t.Context(), "Look around.", attached, fsm.WithJournal(file), fsm.WithRunID("f00d"))
		return errors.Join(err, file.Close())
	}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		await()
		if t.Context().Err() != nil {
			return
		}
		if err := play(); err != nil {
			t.Error(err)
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/resume" { // takes a journal up, and writes nothing
			if file, err := journal.Open(filepath.Join(dir, r.URL.RawQuery)); err == nil {
				t.Cleanup(func() { _ = file.Close() })
			}
			return
		}
		if r.URL.Path != "/next" {
			next.ServeHTTP(w, r)
			return
		}
		select {
		case turns <- struct{}{}:
		case <-r.Context().Done():
		}
	})
}

func replies(all ...llm.Reply) llm.Model {
	var turns []llmtest.Turn
	for _, reply := range all {
		turns = append(turns, llmtest.Turn{Reply: reply})
	}
	return llmtest.Script(turns...)
}
