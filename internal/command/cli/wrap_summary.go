package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/states"
)

// wrapSummary counts what a wrapped command's proxies see. It says nothing but
// warnings until the end, since the terminal is the command's.
type wrapSummary struct {
	*proxyHost
	failed []guards.Check // once the command has ended

	mu           sync.Mutex
	runs         map[string]bool
	calling      []string // the runs with open calls
	steps, calls int
	verdicts     map[guards.Action]int
	halts        []string // their causes, each once
}

func (s *wrapSummary) halted(_ string, halt *fsm.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.halts, halt.Error()) {
		s.halts = append(s.halts, halt.Error())
	}
}

// caller returns the run that has most recently made a call which is still open, or "".
// All requests are one command's, so a run that begins now is taken for a sub-agent.
func (s *wrapSummary) caller() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.calling) == 0 {
		return ""
	}
	return s.calling[len(s.calling)-1]
}

func (s *wrapSummary) record(runID string, rec fsm.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs[runID] = true
	if n := len(rec.Edges); n > 0 {
		s.calling = slices.DeleteFunc(s.calling, func(id string) bool { return id == runID })
		if rec.Edges[n-1].To == states.Tool {
			s.calling = append(s.calling, runID)
		}
	}
	if rec.Reply != nil {
		s.steps++
		s.calls += len(rec.Reply.Calls)
	}
	for _, v := range rec.Verdicts {
		s.verdicts[v.Action]++
		// No request runs into the halt of a watched run, which may come again at each step.
		if v.Action == guards.Halt && s.watch && len(s.halts) == 0 {
			s.halts = []string{(&fsm.Error{Reason: v.Reason, Cause: cmp.Or(rec.Cause, v.Cause)}).Error()}
		}
	}
}

// print may be called once the proxies have stopped.
func (s *wrapSummary) print(w io.Writer) {
	counts := []string{
		text.Count(len(s.runs), "conversation"), text.Count(s.steps, "step"), text.Count(s.calls, "call"),
		text.Count(s.verdicts[guards.Notice], "notice"), text.Count(s.verdicts[guards.Nudge], "nudge"),
	}
	if denied := s.verdicts[guards.Deny]; denied > 0 {
		counts = append(counts, text.Count(denied, "denial"))
	}
	line, haltLabel := strings.Join(counts, ", "), "halted"
	if s.watch {
		line += " (watched only: nothing was changed)"
		haltLabel = "would have halted"
	}
	fmt.Fprintln(w, "agentfsm:", line)
	for _, halt := range s.halts {
		fmt.Fprintf(w, "agentfsm: %s: %s\n", haltLabel, text.Line(halt))
	}
	for _, check := range s.failed {
		fmt.Fprintf(w, "agentfsm: the check %s fails at the end: %s\n", text.Line(ShellQuote(check.Name)), text.Brief(check.Output, 4*progressWidth))
	}
	if len(s.runs)+len(s.halts) == 0 {
		fmt.Fprintln(w, "agentfsm: no conversation was seen, so nothing was guarded: the command made no request that the proxy could read")
		fmt.Fprintln(w, "hint: it has to take its server from OPENAI_BASE_URL, ANTHROPIC_BASE_URL, GOOGLE_GEMINI_BASE_URL, OLLAMA_HOST or the like")
		return
	}
	folder, ok := s.store.(journal.Folder)
	if !ok {
		return
	}
	path := string(folder)
	if len(s.runs) == 1 {
		for id := range s.runs {
			path = journalfile.Path(string(folder), id)
		}
	}
	fmt.Fprintln(w, "to see it: agentfsm view", text.Line(ShellQuote(path)))
}
