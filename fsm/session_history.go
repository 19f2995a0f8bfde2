package fsm

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/llm"
)

// This file finds out what rules need to know and the machine cannot work out, so that
// events can bring it: what a run did before its rules asked, and where paths lead.

// recalled returns the history with which the session's config is to be recorded, or nil if
// the machine's own will do. It keeps what the rules of any sub-agent name, too.
func (s *Session) recalled(ctx context.Context) (*history.News, error) {
	var needs history.Needs
	s.kit.walk(func(k *kit) { needs = needs.With(k.setup.needs) })
	have := s.machine.mem.View.History
	if s.empty() {
		if s.inheritedHistory != nil || have.Keeping(s.kit.setup.needs).Keeps(needs) {
			return s.inheritedHistory, nil
		}
		return &history.News{Needs: needs}, nil
	}
	if have.Keeps(needs) || !s.hasJournal() {
		return nil, nil
	}
	m, err := recall(ctx, s.journal, have.Needs().With(needs), s.machine.mem.Seq)
	if err != nil || m.mem.Seq != s.machine.mem.Seq {
		return nil, err // A host that keeps the records itself has to do without.
	}
	return &history.News{Whole: &m.mem.View.History}, nil
}

// recall applies the records of a journal, and those of its sub-agents, to a machine that
// keeps more than the run did. It stops after the record seq, which is 0 for a sub-agent.
func recall(ctx context.Context, j Journal, needs history.Needs, seq int) (*Machine, error) {
	m := NewMachine()
	m.mem.View.History = m.mem.View.History.Keeping(needs)
	records, err := despiteCancel(ctx, j.Records)
	if seq > 0 {
		records = records[:min(seq, len(records))]
	}
	for i := 0; i < len(records) && err == nil; i++ {
		rec := records[i]
		if rec.Kind == EventConfigure && (i > 0 || seq == 0) {
			rec.Shared = nil // This is an earlier recall, or what the caller has already.
		}
		if m.endsHandOff(&rec.Event) {
			err = withChildJournal(ctx, j, rec.Step, rec.Index, func(below Journal) error {
				child, err := recall(ctx, below, needs, 0)
				if child.mem.Config != nil {
					rec.Shared = m.mem.newsFrom(&child.mem, 0)
				}
				return err
			})
		}
		err = cmp.Or(err, m.Apply(rec))
	}
	return m, err
}

// endsHandOff reports whether an event is the result of a sub-agent that has started.
func (m *Machine) endsHandOff(ev *Event) bool {
	if ev.Kind != EventResult || m.fits(ev, m.State()) != nil {
		return false
	}
	return m.mem.Status[ev.Index-1].hasStarted() && slices.Contains(m.setup.SubAgents, m.mem.View.Step.Calls[ev.Index-1].Name)
}

// look adds to an event what the disk says of the calls that it has the guards judge.
func (s *Session) look(ev *Event) {
	if s.kit == nil || ev.Kind != EventReply && ev.Kind != EventConfigure && ev.Args == "" {
		return
	}
	var calls []llm.Call
	for _, c := range s.machine.mem.View.Step.Calls {
		if c.Index == ev.Index {
			c.Args = ev.Args
		}
		calls = append(calls, llm.Call{Name: c.Name, Args: c.Args})
	}
	if ev.Reply != nil {
		calls = ev.Reply.Calls
	}
	ev.Folders = perform.Folders(s.config.Policy, calls, s.kit.folderOf)
}

// folderOf takes a tool that names no folder to work in that of the agent's other tools.
func (k *kit) folderOf(tool string) string {
	var folder string
	for _, spec := range k.config.Tools {
		if spec.Folder != "" && (folder == "" || spec.Name == tool) {
			folder = spec.Folder
		}
	}
	return folder
}
