package cli

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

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

type reportLine struct {
	*replay.Report
	Good summary.Outcome `json:"good,omitempty"`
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
		return done, WriteJSON(&done.output, reportLine{&done.reports[0], r.good.Of(run.Meta)})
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
