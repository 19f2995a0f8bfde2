// Command agentfsm-temporal runs agents on Temporal.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/command/cli"
)

func main() { os.Exit(cli.Execute(rootCommand())) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "agentfsm-temporal",
		Short: "Run agents on Temporal",
		Long: `Run agents on Temporal, where workers can die, approvals can wait for days, and
runs can start on a schedule. The namespace, TLS and API key come from Temporal's
own TEMPORAL_* variables and profile.

Exit codes: 0 done, 1 the run failed, 2 bad usage or input, 3 waiting for
approval, 130 interrupted.`,
		Example: `  temporal server start-dev &
  agentfsm-temporal worker --model responses:NAME &
  agentfsm-temporal run "Summarise README.md"`,
	}
	a, flags := new(app), root.PersistentFlags()
	flags.StringVar(&a.address, "address", "", "Temporal's `host:port` (default $TEMPORAL_ADDRESS, or localhost:7233)")
	flags.StringVar(&a.namespace, "namespace", "", "Temporal's `namespace` (default $TEMPORAL_NAMESPACE, or default)")
	flags.StringVar(&a.taskQueue, "task-queue", defaultTaskQueue, "the `name` shared by the workers of one agent")
	root.AddCommand(a.workerCommand(), a.runCommand(), a.approveCommand(), a.resumeCommand(), a.scheduleCommand(), a.exportCommand())
	return root
}
