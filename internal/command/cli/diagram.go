package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/viewer"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/transitions/diagram"
)

func init() { commands = append(commands, diagramCommand) }

var diagramFormats = map[string]func(diagram.Diagram) string{
	"mermaid": diagram.Diagram.Mermaid, "dot": diagram.Diagram.DOT, "svg": diagram.Diagram.SVG,
}

// undrawnFormats are the endings of files that no viewer would open with text in them.
var undrawnFormats = strings.Fields("png jpg jpeg gif webp avif heic bmp tif tiff ico svgz pdf eps ps emf wmf")

type diagramFlags struct {
	ConfigFlags
	format, output string
}

func diagramCommand() *cobra.Command {
	var f diagramFlags
	cmd := &cobra.Command{
		Use:   "diagram [PATH...]",
		Short: "Draw the state machine, with the edges that runs took",
		Long: `Draw the table of transitions, with the active guards named on their edges.
Given transcripts or journals (files, folders or -), edges carry counts and
weight, unused ones fade, and verdicts are marked.`,
		Example: `  agentfsm diagram
  agentfsm diagram run.jsonl -o run.svg`,
		RunE: f.run,
	}
	f.Bind(cmd)
	cmd.Flags().StringVar(&f.format, "format", "mermaid", "the `format`: mermaid, dot or svg; -o FILE.dot or FILE.svg implies it")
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
	var d diagram.Diagram
	var in gathered
	if len(paths) == 0 {
		d = viewer.PolicyDiagram(resolved)
	} else {
		d, in, err = diagramOfRuns(cmd, paths, c.Policy)
	}
	if err != nil {
		return err
	}
	return writeView(cmd, f.output, in, func(w io.Writer) error {
		_, err := io.WriteString(w, draw(d))
		return err
	}, f.Path(), c.Policy.Nudge.RulesFile)
}

func diagramOfRuns(cmd *cobra.Command, args []string, p guards.Policy) (sum diagram.Diagram, in gathered, err error) {
	paths, err := locateAll(cmd.Context(), args)
	if err != nil {
		return sum, in, err
	}
	in, err = gatherRuns(cmd, paths, func(run replay.Run) (diagram.Diagram, error) {
		records, err := run.Records(p)
		return viewer.RunDiagram(records), err
	}, func(run diagram.Diagram) { viewer.AddDiagram(&sum, run) })
	return sum, in, err
}
