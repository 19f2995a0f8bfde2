package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/command/viewer"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/transitions/diagram"
)

func init() { commands = append(commands, diagramCommand) }

// A picture is that of the states, or of a workflow's phases.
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
	format, output string
	states         bool
}

func diagramCommand() *cobra.Command {
	var f diagramFlags
	cmd := &cobra.Command{
		Use:   "diagram [PATH...]",
		Short: "Draw the state machine, with the edges that runs took",
		Long: `Draw the table of transitions, with the active guards named on their edges.
Given transcripts or journals (files, folders or -), edges carry counts and
weight, unused ones fade, and verdicts are marked.

If the config has a workflow, its phases are drawn instead.`,
		Example: `  agentfsm diagram
  agentfsm diagram run.jsonl -o run.svg`,
		RunE: f.run,
	}
	f.Bind(cmd)
	cmd.Flags().StringVar(&f.format, "format", "mermaid", "the `format`: mermaid, dot or svg; -o FILE.dot or FILE.svg implies it")
	cmd.Flags().BoolVar(&f.states, "states", false, "draw the five states even if the config has a workflow")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write to this `file`")
	return cmd
}

func (f *diagramFlags) run(cmd *cobra.Command, paths []string) error {
	ext := strings.ToLower(strings.TrimPrefix(filepath.Ext(f.output), "."))
	if slices.Contains(undrawnFormats, ext) {
		return &Failure{
			Code: ExitUsage, Err: fmt.Errorf("-o: a diagram is mermaid, dot or svg, and cannot be written as .%s", ext),
			Hint: "name a .svg file, or convert it with Graphviz: agentfsm diagram --format dot | dot -Tpng -o FILE.png",
		}
	}
	if diagramFormats[ext] != nil && !cmd.Flags().Changed("format") {
		f.format = ext
	}
	draw := diagramFormats[f.format]
	if draw == nil {
		return fmt.Errorf("--format: want mermaid, dot or svg, found %q", f.format)
	}
	c, err := f.Load(cmd)
	if err != nil {
		return err
	}
	resolved, _, err := guards.Resolve(c.Policy)
	if err != nil {
		return err
	}
	var sum diagram.Diagram
	var counts phaseCounts
	var in gathered
	if len(paths) == 0 {
		sum = viewer.PolicyDiagram(resolved)
	} else {
		in, err = eachRunsRecords(cmd, paths, c.Policy, func(records []fsm.Record) {
			viewer.AddDiagram(&sum, viewer.RunDiagram(records))
			counts.add(records)
		})
	}
	if err != nil {
		return err
	}
	var d picture = sum
	if resolved.Workflow.Start != "" && !f.states {
		d = phaseDiagram(resolved.Workflow, counts)
	}
	return writeView(cmd, f.output, in, func(w io.Writer) error {
		_, err := io.WriteString(w, draw(d))
		return err
	}, f.Path(), c.Policy.Nudge.RulesFile)
}

// eachRunsRecords replays the runs that args name under a policy, and hands use the
// records of each in turn. Input that gives no run is reported.
func eachRunsRecords(cmd *cobra.Command, args []string, p guards.Policy, use func([]fsm.Record)) (gathered, error) {
	paths, err := locateAll(cmd.Context(), args)
	if err != nil {
		return gathered{}, err
	}
	type played struct {
		source  string
		records []fsm.Record
	}
	play := func(run replay.Run) (played, error) {
		records, err := run.Records(p)
		return played{run.Source, records}, err
	}
	in := gathered{sources: slices.Clone(paths)}
	for run, err := range batch.Map(cmd.Context(), &batch.Batch{Paths: paths, Stdin: cmd.InOrStdin()}, play) {
		if err == nil {
			in.runs++
			in.sources = append(in.sources, run.source)
			use(run.records)
			continue
		}
		if unreadable, ok := errors.AsType[*transcript.Error](err); ok {
			in.sources = append(in.sources, unreadable.Source)
		}
		in.problems = append(in.problems, err.Error())
	}
	in.sources = slices.Compact(in.sources)
	if err := cmd.Context().Err(); err != nil {
		return in, err
	}
	return in, in.report(cmd)
}
