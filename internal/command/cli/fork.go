package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

func forkCommand() *cobra.Command {
	var step int
	var output string
	cmd := &cobra.Command{
		Use:   "fork JOURNAL --at STEP -o FILE",
		Short: "Copy a run up to a step, to try something else from there",
		Long: `Write a new journal that ends just before the model is asked for STEP. Resume it
with another policy, model or prompt. The original is not touched, and files on
disk are not rewound.`,
		Example: `  agentfsm fork run.jsonl --at 4 -o try.jsonl
  agentfsm resume try.jsonl --set repeated_tool_call_notice.threshold=2`,
		Args: Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return fork(cmd, args[0], step, output) },
	}
	cmd.Flags().IntVar(&step, "at", 0, "the `step` to do again, from 1")
	cmd.Flags().StringVarP(&output, "output", "o", "", "the new journal's `file`")
	return cmd
}

func fork(cmd *cobra.Command, path string, step int, output string) error {
	if !cmd.Flags().Changed("at") || output == "" {
		return Args(1, 1)(cmd, nil)
	}
	path, err := locate(cmd.Context(), path)
	if err != nil {
		return err
	}
	from, warnings, err := journalfile.Look(path)
	if err != nil {
		return err
	}
	for _, w := range warnings {
		Warn(cmd, "%s: %s", path, w)
	}
	if err := WriteJournal(output, path, func(to fsm.Journal) error { return fsm.Fork(cmd.Context(), from, step, to) }); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s ends before step %d. Files on disk are not rewound.\nTo go on: agentfsm resume %s\n",
		text.Line(output), step, ShellQuote(output))
	return nil
}
