package cli

import (
	"fmt"
	"io"
	"path/filepath"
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
	if ext := strings.ToLower(strings.TrimPrefix(filepath.Ext(f.output), ".")); diagramFormats[ext] != nil && !cmd.Flags().Changed("format") {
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
	} else if in, err = gatherRuns(cmd, paths, func(run replay.Run) (diagram.Diagram, error) {
		records, err := run.Records(c.Policy)
		return viewer.RunDiagram(records), err
	}, func(run diagram.Diagram) { viewer.AddDiagram(&d, run) }); err != nil {
		return err
	}
	return writeView(cmd, f.output, in, func(w io.Writer) error {
		_, err := io.WriteString(w, draw(d))
		return err
	})
}
