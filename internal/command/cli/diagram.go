package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/flow"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/transitions/diagram"
)

// A picture is that of the states, of a workflow's phases, or of the flow of tools.
type picture interface {
	Mermaid() string
	DOT() string
	SVG() string
}

var diagramFormats = map[string]func(picture) string{"mermaid": picture.Mermaid, "dot": picture.DOT, "svg": picture.SVG}

// undrawnFormats are the endings of files that no viewer would open with text in them.
var undrawnFormats = strings.Fields("png jpg jpeg gif webp avif heic bmp tif tiff ico svgz pdf eps ps emf wmf")

type diagramFlags struct {
	ConfigFlags
	export
	format       string
	states, flow bool
}

func diagramCommand() *cobra.Command {
	var f diagramFlags
	cmd := &cobra.Command{
		Use:   "diagram [PATH...]",
		Short: "Draw the state machine, with the edges that runs took",
		Long: `Draw the table of transitions, with the active guards named on their edges.
Given transcripts or journals (files, folders or -), edges carry counts and
weight, unused ones fade, and verdicts are marked.

If the config has a workflow, its phases are drawn instead. --flow draws the machine
that the runs really follow: tools as states and, with --good, where the failed
runs part from the rest.`,
		Example: `  agentfsm diagram
  agentfsm diagram run.jsonl -o run.svg
  agentfsm diagram --flow runs/ --good reward=1 -o flow.svg`,
		RunE: f.run,
	}
	f.Bind(cmd)
	f.bindSelection(cmd)
	cmd.Flags().StringVar(&f.format, "format", "mermaid", "the `format`: mermaid, dot or svg; -o FILE.dot or FILE.svg implies it")
	cmd.Flags().BoolVar(&f.states, "states", false, "draw the five states even if the config has a workflow")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write to this `file`")
	cmd.Flags().BoolVar(&f.flow, "flow", false, "draw the order in which the runs call their tools")
	cmd.MarkFlagsMutuallyExclusive("flow", "states")
	return cmd
}

func (f *diagramFlags) run(cmd *cobra.Command, paths []string) error {
	if f.good.Key != "" && !f.flow {
		return errors.New("--good needs --flow")
	}
	ext := strings.ToLower(strings.TrimPrefix(filepath.Ext(f.output), "."))
	if slices.Contains(undrawnFormats, ext) {
		err := fmt.Errorf("-o: a diagram is mermaid, dot or svg, and cannot be written as .%s", ext)
		return withHint(err, "name a .svg file, or convert it with Graphviz: agentfsm diagram --format dot | dot -Tpng -o FILE.png")
	}
	if diagramFormats[ext] != nil && !cmd.Flags().Changed("format") {
		f.format = ext
	}
	draw := diagramFormats[f.format]
	if draw == nil {
		return fmt.Errorf("--format: want mermaid, dot or svg, found %q", f.format)
	}
	p, err := f.picture(paths)
	if err != nil {
		return err
	}
	return f.write(func(w io.Writer) error {
		_, err := io.WriteString(w, draw(p))
		return err
	})
}

func (f *diagramFlags) picture(paths []string) (picture, error) {
	policy, err := f.loadPolicy(&f.ConfigFlags)
	resolved, _, unresolved := guards.Resolve(policy)
	if err := cmp.Or(err, unresolved); err != nil {
		return nil, err
	}
	if f.flow {
		return f.flowOf(paths, policy)
	}
	d := new(diagram.Diagram)
	if !f.states {
		d.Workflow = resolved.Workflow
	}
	if len(paths) == 0 {
		d.AddGuards(resolved)
		return d, nil
	}
	return d, gather(&f.selection, paths, func(run replay.Run) ([]fsm.Record, error) { return run.Records(policy) }, d.AddRun)
}

func (f *diagramFlags) flowOf(paths []string, policy guards.Policy) (picture, error) {
	type played struct {
		path    flow.Path
		outcome summary.Outcome
	}
	play := func(run replay.Run) (played, error) {
		records, err := run.Records(policy)
		return played{flow.PathOf(records), f.good.Of(run.Meta)}, err
	}
	var tools flow.Flow
	err := gather(&f.selection, paths, play, func(run played) { tools.Add(run.path, run.outcome) })
	drawn, _ := tools.Graph()
	return drawn, err
}
