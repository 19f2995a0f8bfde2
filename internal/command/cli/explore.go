package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/driver/search"
)

type exploreFlags struct {
	ConfigFlags
	depth  int
	time   time.Duration
	from   []string
	output string
	json   bool
}

// exploration is what --json prints.
type exploration struct {
	Holds bool `json:"holds"`
	search.Coverage
	Properties      []search.Outcome `json:"properties"`
	UnmatchedRules  []string         `json:"unmatched_rules"`
	UnreachedPhases []string         `json:"unreached_phases"`
}

func exploreCommand() *cobra.Command {
	var f exploreFlags
	cmd := &cobra.Command{
		Use:   "explore WORLD",
		Short: "Check a policy against everything that a model could do",
		Long: `Play every run that a world allows on the real machine, shortest first. No model,
tool or check is run. WORLD is a file such as this:

  tools:
    verify: {args: [{}], results: [{verified: true}, {verified: false}], errors: [down]}
    refund: {args: [{amount: 60}, {amount: 600}], results: [paid]}
  never:
    - {tool: refund, when: '!calls("verify").exists(c, c.result.verified)'}
  possible:
    - {tool: refund}

Exit codes: 0 all hold, 1 one does not or the search fell short, 2 bad input.`,
		Example: `  agentfsm explore --config agentfsm.yaml world.yaml
  agentfsm explore --config agentfsm.yaml --from runs/ --depth 3 -o hole.jsonl never.yaml`,
		Args: Args(1, 1),
		RunE: f.run,
	}
	f.Bind(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.depth, "depth", 0, "cover all runs of up to this many `calls` (default: as many as --time allows)")
	flags.DurationVar(&f.time, "time", 0, "stop after this `duration` (default 10s, or 1m with --depth)")
	flags.StringArrayVar(&f.from, "from", nil, "take tools, arguments and results from the recorded runs at this `path`; repeatable")
	flags.StringVarP(&f.output, "output", "o", "", "write the shortest run that breaks a never to this `file`, as a journal")
	flags.BoolVar(&f.json, "json", false, "print the outcome as JSON")
	return cmd
}

func (f *exploreFlags) run(cmd *cobra.Command, args []string) error {
	if f.depth < 0 || f.time < 0 {
		return errors.New("--depth and --time cannot be negative")
	}
	if cmd.Flags().Changed("depth") {
		f.time = cmp.Or(f.time, time.Minute)
	} else {
		f.time = cmp.Or(f.time, 10*time.Second)
		f.depth = -1
	}
	if err := f.checkOutput(); err != nil {
		return err
	}
	s, err := f.load(cmd, args[0])
	if err != nil {
		return err
	}
	covered, err := f.search(cmd, s)
	if err != nil {
		return err
	}
	rules, phases := s.Unused()
	found := exploration{Coverage: covered, Properties: s.Outcomes(), UnmatchedRules: append([]string{}, rules...), UnreachedPhases: append([]string{}, phases...)}
	shortfall := covered.Shortfall(f.depth)
	found.Holds = shortfall == nil && !slices.ContainsFunc(found.Properties, func(o search.Outcome) bool { return !o.Holds })
	if err := cmp.Or(f.print(cmd.OutOrStdout(), found), f.writeHole(found.Properties)); err != nil {
		return err
	}
	switch {
	case shortfall != nil:
		return &Failure{Code: ExitFailed, Err: shortfall, Hint: "give the world fewer arguments and results, or a lower --depth, or more --time"}
	case !found.Holds:
		return &Failure{Code: ExitFailed}
	}
	return nil
}

func (f *exploreFlags) load(cmd *cobra.Command, path string) (*search.Search, error) {
	c, err := f.Load(cmd)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	sampled, err := sampleTools(cmd, f.from)
	if err != nil {
		return nil, err
	}
	s, err := search.Load(data, fsm.Config{RunID: exploredRun, Policy: c.Policy, System: c.System}, sampled)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, w := range s.Unmatched() {
		Warn(cmd, "%s in this world", w)
	}
	if len(s.Outcomes()) == 0 {
		Warn(cmd, "%s has no never and no possible, so nothing can fail", path)
	}
	return s, nil
}

// search shows its progress on a terminal.
func (f *exploreFlags) search(cmd *cobra.Command, s *search.Search) (search.Coverage, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), f.time)
	defer cancel()
	status := newStatusLine(cmd)
	defer status.erase()
	return s.Run(ctx, f.depth, func(depth, states int) { status.show("depth %d, %s", depth, summary.Count(states, "state")) })
}

func (f *exploreFlags) print(w io.Writer, found exploration) error {
	if f.json {
		return WriteJSON(w, found)
	}
	for _, outcome := range found.Properties {
		fmt.Fprintln(w, outcome)
	}
	if len(found.UnmatchedRules) > 0 {
		fmt.Fprintln(w, "Rules that never matched:", text.Line(strings.Join(found.UnmatchedRules, ", ")))
	}
	if len(found.UnreachedPhases) > 0 {
		fmt.Fprintln(w, "Phases never reached:", text.Line(strings.Join(found.UnreachedPhases, ", ")))
	}
	_, err := fmt.Fprintln(w, found.Coverage)
	return err
}

// exploredRun is the id of every run that explore writes.
const exploredRun = "explored"

// checkOutput lets -o replace only an empty file, or what an earlier search has written.
func (f *exploreFlags) checkOutput() error {
	if info, err := os.Stat(f.output); err != nil || info.Size() == 0 {
		return nil
	}
	if run, err := batch.One(f.output, nil); err != nil || summary.Plain(run.Meta["run_id"]) != exploredRun {
		return fmt.Errorf("-o: %s was not written by explore, and is not overwritten", f.output)
	}
	return nil
}

// writeHole writes the shortest of the runs that break a never, if there is one.
func (f *exploreFlags) writeHole(outcomes []search.Outcome) error {
	holes := slices.DeleteFunc(slices.Clone(outcomes), func(o search.Outcome) bool { return !o.Broken() })
	if f.output == "" || len(holes) == 0 {
		return nil
	}
	return journalfile.WriteFile(f.output, slices.MinFunc(holes, func(a, b search.Outcome) int { return *a.Calls - *b.Calls }).Records)
}
