package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/replay"
)

// replayed is what became of one run.
type replayed struct {
	source  string
	reports []replay.Report // one for each policy
	output  bytes.Buffer    // printed in the run's turn
	differs bool
}

// reportLine is what --json prints of a run.
type reportLine struct {
	*replay.Report
	Good summary.Outcome `json:"good,omitempty"`
	// These are for --verify.
	Verified   *bool      `json:"verified,omitempty"`
	Difference difference `json:"difference,omitzero"`
}

type difference struct {
	Record  int    `json:"record"`
	Step    int    `json:"step"`
	Message string `json:"message"`
}

const maxReplayWarnings = 10

// printsReports says that the output is each run's report, which holds its warnings.
func (r *replayer) printsReports() bool { return r.json && len(r.by) == 0 && r.groups.Heading == "" }

// work is called for many runs at once.
func (r *replayer) work(run replay.Run) (*replayed, error) {
	if r.verify {
		return r.verifyRun(run)
	}
	done := &replayed{}
	for _, p := range r.policies {
		report, err := run.Replay(p)
		if err != nil {
			return nil, err
		}
		done.reports = append(done.reports, report)
	}
	if r.printsReports() {
		return done, WriteJSON(&done.output, reportLine{Report: &done.reports[0], Good: r.good.Of(run.Meta)})
	}
	if r.against == "" {
		return done, nil
	}
	d := summary.Compare(&done.reports[0], &done.reports[1])
	done.differs = d != nil
	if done.differs && r.json {
		return done, WriteJSON(&done.output, d)
	} else if done.differs {
		done.output.WriteString(d.String())
	}
	return done, nil
}

// take is given what work returned, in the order of the input.
func (r *replayer) take(done *replayed) {
	if len(done.reports) == 0 {
		r.passOver(done.source)
		return
	}
	report := &done.reports[0]
	r.replayed++
	if done.differs {
		r.differing++
	}
	for name := range report.Tools {
		r.tools[name] = nil
	}
	gate := replayGates[r.failOn]
	if i := slices.IndexFunc(report.Findings, func(f replay.Finding) bool { return slices.Contains(gate, f.Action) }); i >= 0 {
		r.gated++
		if r.gated == 1 {
			r.firstGated = fmt.Sprintf("%s, step %d", summary.Name(report), report.Findings[i].Step)
		}
	}
	if !r.printsReports() {
		r.all.Add(report, r.good.Of(report.Meta))
		r.groups.Add(done.reports, r.good.Of(report.Meta))
		for _, w := range report.Warnings {
			r.warnings++
			if r.warnings <= maxReplayWarnings {
				Warn(r.cmd, "%s: %s", summary.Name(report), w)
			}
		}
	}
	if done.output.Len() > 0 {
		r.status.erase()
		_, _ = done.output.WriteTo(r.out) // The last flush fails with the same error.
		_ = r.out.Flush()
	}
	r.status.show("%s so far", summary.Count(r.replayed, "run"))
}

// skipped keeps a gate from passing in silence on a file that it has not judged.
// One that looks like an agent's log is an error, and any other is named.
func (r *replayer) skipped(why error) {
	if errors.Is(why, transcript.ErrUnreadLog) {
		r.fault(why.Error())
	} else if skip, ok := errors.AsType[*transcript.Error](why); ok {
		Warn(r.cmd, "--fail-on did not judge %s: it holds no transcript", skip.Source)
	}
}

// finish prints what is left to say, and fails if a gate does.
func (r *replayer) finish() (err error) {
	if more := r.warnings - maxReplayWarnings; more > 0 {
		Warn(r.cmd, "%s; replay --json lists all", summary.Count(more, "more warning"))
	}
	// A rule with a mistyped tool would look like one that every run keeps.
	for _, p := range r.policies {
		for _, w := range p.Unmatched(r.tools) {
			r.warnOnce("in these runs, " + w.String())
		}
	}
	if r.verify {
		err = r.finishVerifying()
	} else {
		err = r.printTotals()
	}
	if err == nil && r.gated > 0 {
		err = &Failure{Code: ExitFailed, Err: fmt.Errorf("--fail-on %s: %s of %s failed, first %s",
			r.failOn, summary.Number(r.gated), summary.Count(r.replayed, "run"), r.firstGated)}
	}
	return err
}

func (r *replayer) printTotals() error {
	switch {
	case r.printsReports(), r.json && r.against != "":
	case r.json:
		for _, row := range r.groups.Rows() {
			if err := WriteJSON(r.out, row); err != nil {
				return err
			}
		}
	case r.against != "":
		if r.differing > 0 {
			fmt.Fprintln(r.out)
		}
		fmt.Fprintf(r.out, "The policies differ on %s of %s.\n\n%s", summary.Number(r.differing), summary.Count(r.replayed, "run"), r.groups.Table())
	case r.sweep != "":
		fmt.Fprint(r.out, r.groups.Table())
	default:
		if len(r.policies[0].Budget.Prices) > 0 && r.all.Cost == nil {
			Warn(r.cmd, "the cost is unknown: no run records both its tokens and a model that budget.prices names")
		}
		fmt.Fprint(r.out, r.all.Overview(r.input.Files))
		if len(r.by) > 0 {
			fmt.Fprint(r.out, "\n", r.groups.Table())
		}
		fmt.Fprint(r.out, r.all.Details())
	}
	return nil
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
	line := reportLine{Report: &report, Verified: new(err == nil)}
	verdict := "verified, " + summary.Count(len(records), "record")
	if d, ok := errors.AsType[*fsm.Difference](err); ok {
		done.differs = true
		verdict = d.Error()
		line.Difference = difference{Record: d.Recorded.Seq, Step: d.Recorded.Step, Message: verdict}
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
