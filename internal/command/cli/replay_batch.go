package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/replay"
)

// replaySession does what all modes share: output, errors, warnings, progress and
// the exit code.
type replaySession struct {
	cmd   *cobra.Command
	flags *replayFlags
	batch *batch.Batch
	out   *bufio.Writer

	warningsInOutput bool
	configWarnings   []string

	runs, faults, warnings int
	gated                  int    // runs that --fail-on objects to
	firstGated             string // the first of them, and its step

	onTerminal bool // standard error is a terminal
	drawn      bool // it shows the line of progress
	flushed    time.Time
}

const (
	maxReplayWarnings = 10
	replayTick        = 100 * time.Millisecond
)

func newReplaySession(cmd *cobra.Command, f *replayFlags, b *batch.Batch) *replaySession {
	return &replaySession{
		cmd: cmd, flags: f, batch: b, out: bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), flushed: time.Now(),
		onTerminal: isTerminal(cmd.ErrOrStderr()) && os.Getenv("TERM") != "dumb",
	}
}

// policy loads a config, and prints the warnings that no earlier one has given.
func (s *replaySession) policy(path string, sets []string) (guards.Policy, error) {
	if path == "" && len(sets) == 0 {
		return guards.Policy{}, nil
	}
	var c config.Config
	warnings, err := c.Load(path, sets...)
	for _, w := range warnings {
		if !slices.Contains(s.configWarnings, w) {
			s.configWarnings = append(s.configWarnings, w)
			Warn(s.cmd, "%s", w)
		}
	}
	return c.Policy, err
}

// skipped keeps a gate from passing in silence on a file that it has not judged.
// One that looks like an agent's log is an error, and any other is named.
func (s *replaySession) skipped(why error) {
	if errors.Is(why, transcript.ErrUnreadLog) {
		s.fault(why)
	} else if skip, ok := errors.AsType[*transcript.Error](why); ok {
		s.erase()
		Warn(s.cmd, "--fail-on did not judge %s: it holds no transcript", skip.Source)
	}
}

func (s *replaySession) replay(mode replayMode) error {
	if s.flags.failOn != "" {
		s.batch.OnSkip = s.skipped
	}
	for r, err := range batch.Map(s.cmd.Context(), s.batch, mode.work) {
		if interrupted := s.cmd.Context().Err(); interrupted != nil {
			return cmp.Or(s.flush(), interrupted)
		}
		if err == nil {
			err = mode.take(&r)
		}
		if err != nil {
			s.fault(err)
		} else if err := s.show(&r); err != nil {
			return err
		}
	}
	return s.end(mode)
}

func (s *replaySession) show(r *replayed) error {
	if len(r.reports) > 0 {
		s.count(&r.reports[0])
	}
	if len(r.output) > s.out.Available() {
		s.erase()
	}
	if _, err := s.out.Write(r.output); err != nil || time.Since(s.flushed) < replayTick {
		return err
	}
	err := s.flush()
	if s.onTerminal {
		s.drawn = true
		fmt.Fprintf(s.cmd.ErrOrStderr(), "%s in %s so far", summary.Count(s.runs, "run"), summary.Count(s.batch.Files, "file"))
	}
	return err
}

func (s *replaySession) count(r *replay.Report) {
	s.runs++
	s.flags.see(r.Meta)
	gate := replayGates[s.flags.failOn]
	if i := slices.IndexFunc(r.Findings, func(f replay.Finding) bool { return slices.Contains(gate, f.Action) }); i >= 0 {
		s.gated++
		if s.gated == 1 {
			s.firstGated = fmt.Sprintf("%s, step %d", summary.Name(r), r.Findings[i].Step)
		}
	}
	if s.warningsInOutput {
		return
	}
	for _, w := range r.Warnings {
		s.warnings++
		if s.warnings <= maxReplayWarnings {
			s.erase()
			Warn(s.cmd, "%s: %s", summary.Name(r), w)
		}
	}
}

func (s *replaySession) erase() {
	if s.drawn {
		s.drawn = false
		fmt.Fprint(s.cmd.ErrOrStderr(), "\r\x1b[K")
	}
}

func (s *replaySession) flush() error {
	s.erase()
	s.flushed = time.Now()
	return s.out.Flush()
}

func (s *replaySession) fault(err error) {
	s.faults++
	_ = s.flush() // the next write fails with the same error
	complain(s.cmd, err.Error())
}

// end prints what is left to say. Bad input outranks a failed gate, whose verdict
// on part of the input would mean little.
func (s *replaySession) end(mode replayMode) error {
	s.erase()
	if more := s.warnings - maxReplayWarnings; more > 0 {
		Warn(s.cmd, "%s; replay --json lists all", summary.Count(more, "more warning"))
	}
	if s.batch.Skipped > 0 && s.batch.Files > 0 {
		fmt.Fprintf(s.cmd.ErrOrStderr(), "skipped %s that held no transcript\n", summary.Count(s.batch.Skipped, "file"))
	}
	err := s.flags.conclude(s.cmd, s.runs, "source", "format", "state")
	if err == nil && s.runs > 0 {
		err = mode.finish()
	} else if err == nil && s.faults == 0 {
		err = s.flags.noRun()
		if s.flags.verify {
			err = errors.New("no journal was found, and only journals can be verified")
		}
	}
	if err := s.flush(); err != nil {
		return err
	}
	if err == nil && s.gated > 0 {
		err = &Failure{Code: ExitFailed, Err: fmt.Errorf("--fail-on %s: %s of %s failed, first %s",
			s.flags.failOn, summary.Number(s.gated), summary.Count(s.runs, "run"), s.firstGated)}
	}
	if s.faults == 0 {
		return err
	}
	if s.runs == 0 {
		return &Failure{Code: ExitUsage}
	}
	if err != nil {
		complain(s.cmd, err.Error())
	}
	return fmt.Errorf("the input had %s; the rest was replayed", summary.Count(s.faults, "error"))
}
