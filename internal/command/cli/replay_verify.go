package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/replay"
)

// verifyMode decides each journal's records again.
type verifyMode struct {
	*replaySession
	over      guards.Policy
	differing int
	foreign   int    // files that hold other agents' transcripts
	latest    string // the last of them
}

type verifiedLine struct {
	replay.Report
	Verified   bool           `json:"verified"`
	Difference *differingLine `json:"difference,omitempty"`
}

type differingLine struct {
	Record  int    `json:"record"`
	Step    int    `json:"step"`
	Message string `json:"message"`
}

// newVerifyMode takes only a config that the command line names, so that the same
// command gives the same verdict for everyone.
func newVerifyMode(s *replaySession) (replayMode, error) {
	if s.flags.File == "" && os.Getenv("AGENTFSM_CONFIG") != "" {
		Warn(s.cmd, "--verify ignores $AGENTFSM_CONFIG; name the file with --config to lay it over the recorded policy")
	}
	s.warningsInOutput = s.flags.json
	over, err := s.policy(s.flags.File, s.flags.Sets)
	return &verifyMode{replaySession: s, over: over}, err
}

func (m *verifyMode) work(run replay.Run) (replayed, error) {
	if run.Format != replay.JournalFormat {
		return replayed{passedOver: run.Source}, nil
	}
	r, err := replayUnder(run, guards.Policy{})
	if err != nil {
		return r, err
	}
	records, err := run.Records(guards.Policy{})
	if err == nil {
		err = fsm.Verify(records, m.over)
	}
	line := verifiedLine{Report: r.reports[0], Verified: err == nil}
	verdict := "verified, " + summary.Count(len(records), "record")
	if d, ok := errors.AsType[*fsm.Difference](err); ok {
		r.differs = true
		verdict = d.Error()
		err = nil
		line.Difference = &differingLine{Record: d.Recorded.Seq, Step: d.Recorded.Step, Message: verdict}
	}
	switch {
	case err != nil:
		err = fmt.Errorf("%s: cannot be verified: %w", run.Source, err)
	case m.flags.json:
		r.output, err = replayLine(line)
	default:
		r.output = []byte(text.Line(run.Source+": "+verdict) + "\n")
	}
	return r, err
}

func (m *verifyMode) take(r *replayed) error {
	if r.differs {
		m.differing++
	}
	if r.passedOver == "" || r.passedOver == m.latest {
		return nil
	}
	m.latest = r.passedOver
	if slices.Contains(m.batch.Paths, m.latest) {
		return fmt.Errorf("%s: cannot be verified: it is another agent's transcript, and only journals record decisions", m.latest)
	}
	m.foreign++
	return nil
}

func (m *verifyMode) finish() error {
	if m.foreign > 0 {
		fmt.Fprintf(m.cmd.ErrOrStderr(), "skipped %s of other agents: only journals can be verified\n", summary.Count(m.foreign, "transcript"))
	}
	if m.differing > 0 {
		return &Failure{Code: ExitFailed, Err: fmt.Errorf("--verify: decisions differ in %s of %s", summary.Number(m.differing), summary.Count(m.runs, "journal"))}
	}
	return nil
}
