package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/command/learn"
)

type learnFlags struct {
	export
	task string
	json bool
}

func learnCommand() *cobra.Command {
	var f learnFlags
	cmd := &cobra.Command{
		Use:   "learn [PATH...]",
		Short: "Suggest rules that would have stopped the runs that failed",
		Long: `Find rules that good runs keep and failed runs break, and write them as a config
for you to read and adopt. It turns nothing on. A PATH is what replay takes.

The runs of one prompt in four are held out, and the score is theirs. Without
--good, it offers what nearly all runs do, and lists the rest.`,
		Example: `  agentfsm learn runs/ --good reward=1 -o rules.yaml
  agentfsm replay new-runs/ --good reward=1 --config rules.yaml`,
		RunE: f.run,
	}
	f.bindSelection(cmd)
	cmd.Flags().StringVar(&f.task, "task", "", "tell tasks apart by this meta `key`, and not by their first prompts")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write the config to this `file`")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the rules, their score and the runs that were held out, as JSON")
	return cmd
}

func (f *learnFlags) run(cmd *cobra.Command, paths []string) error {
	learner := learn.Learner{Good: f.good, Task: f.task}
	if f.task != "" {
		f.by = []string{f.task}
	}
	if err := gather(&f.selection, paths, learner.Read, learner.Add); err != nil {
		return err
	}
	result, err := learner.Learn(cmd.Context())
	if err != nil {
		return err
	}
	f.replaces = isLearned(f.output)
	return f.write(func(w io.Writer) error {
		var err error
		if f.toFile() || !f.json {
			_, err = io.WriteString(w, result.Config())
		}
		switch {
		case err != nil:
		case f.json:
			err = WriteJSON(cmd.OutOrStdout(), result)
		case f.toFile():
			_, err = fmt.Fprint(cmd.OutOrStdout(), result)
		default:
			_, err = fmt.Fprint(cmd.ErrOrStderr(), result)
		}
		return err
	})
}

// isLearned reports whether a file holds nothing but what learn may have written.
func isLearned(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	old, err := os.ReadFile(path)
	return err == nil && (len(old) == 0 || strings.HasPrefix(string(old), learn.Heading))
}
