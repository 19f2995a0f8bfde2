package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/replay"
)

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

// verifyRun decides a journal's records again. Any other run gets no report.
func (r *replayer) verifyRun(run replay.Run) (*replayed, error) {
	done := &replayed{source: run.Source}
	if run.Format != replay.JournalFormat {
		return done, nil
	}
	report, unplayed := run.Replay(guards.Policy{})
	records, unread := run.Records(guards.Policy{})
	err := cmp.Or(unplayed, unread, fsm.Verify(records, r.policies[0]))
	done.reports = []replay.Report{report}
	line := verifiedLine{Report: report, Verified: err == nil}
	verdict := "verified, " + summary.Count(len(records), "record")
	if d, ok := errors.AsType[*fsm.Difference](err); ok {
		done.differs = true
		verdict = d.Error()
		line.Difference = &differingLine{Record: d.Recorded.Seq, Step: d.Recorded.Step, Message: verdict}
	} else if err != nil {
		return nil, fmt.Errorf("%s: cannot be verified: %w", run.Source, err)
	}
	if r.json {
		return done, WriteJSON(&done.output, line)
	}
	done.output.WriteString(text.Line(run.Source+": "+verdict) + "\n")
	return done, nil
}

// passOver is given the source of each run of another agent.
func (r *replayer) passOver(source string) {
	if len(r.foreign) > 0 && r.foreign[len(r.foreign)-1] == source {
		return
	}
	r.foreign = append(r.foreign, source)
	if slices.Contains(r.input.Paths, source) {
		r.fault(source + ": cannot be verified: it is another agent's transcript, and only journals record decisions")
	}
}

func (r *replayer) finishVerifying() error {
	if r.replayed == 0 {
		return errors.New("no journal was found, and only journals can be verified")
	}
	if len(r.foreign) > 0 {
		fmt.Fprintf(r.cmd.ErrOrStderr(), "skipped %s of other agents: only journals can be verified\n", summary.Count(len(r.foreign), "transcript"))
	}
	if r.differing > 0 {
		return &Failure{Code: ExitFailed, Err: fmt.Errorf("--verify: decisions differ in %s of %s", summary.Number(r.differing), summary.Count(r.replayed, "journal"))}
	}
	return nil
}
