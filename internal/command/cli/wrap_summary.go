package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/proxy"
)

// wrapSummary counts what a wrapped command's proxies see. It says nothing but
// warnings until the end, since the terminal is the command's.
type wrapSummary struct {
	watch    bool
	journals string

	mu           sync.Mutex
	runs         map[string]bool
	steps, calls int
	verdicts     map[guards.Action]int
	halts        []string // their causes, each once
}

func (s *wrapSummary) listen(cmd *cobra.Command, o *proxy.Options) {
	s.runs = map[string]bool{}
	s.verdicts = map[guards.Action]int{}
	o.OnRecord = s.record
	o.OnHalt = func(_ string, halt *fsm.Error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.addHalt(halt)
	}
	o.OnWarning = func(err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		Warn(cmd, "%v", err)
	}
}

func (s *wrapSummary) record(runID string, rec fsm.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs[runID] = true
	if rec.Reply != nil {
		s.steps++
		s.calls += len(rec.Reply.Calls)
	}
	for _, v := range rec.Verdicts {
		s.verdicts[v.Action]++
		// A watched run goes on after a halt, and may be halted at each step.
		if v.Action == guards.Halt && (!s.watch || len(s.halts) == 0) {
			s.addHalt(&fsm.Error{Reason: v.Reason, Cause: cmp.Or(rec.Cause, v.Cause)})
		}
	}
}

func (s *wrapSummary) addHalt(halt *fsm.Error) {
	if !slices.Contains(s.halts, halt.Error()) {
		s.halts = append(s.halts, halt.Error())
	}
}

func (s *wrapSummary) halted() bool { return len(s.halts) > 0 && !s.watch }

// print may be called once the proxies have stopped.
func (s *wrapSummary) print(cmd *cobra.Command) {
	w := cmd.ErrOrStderr()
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
	if len(s.runs)+len(s.halts) == 0 {
		fmt.Fprintln(w, "hint: no conversation was seen; the command has to take its server from OPENAI_BASE_URL or ANTHROPIC_BASE_URL")
		return
	}
	path := s.journals
	if len(s.runs) == 1 {
		for id := range s.runs {
			path = journalfile.Path(s.journals, id)
		}
	}
	fmt.Fprintln(w, "to see it: agentfsm view", text.Line(ShellQuote(path)))
}
