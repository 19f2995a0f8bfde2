package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
)

// guardFlags are the flags that proxy, wrap and hook share.
type guardFlags struct {
	ConfigFlags
	checks        []string
	dir, journals string
	notify        string
	watch         bool
}

// bind takes the words for the folder in which checks run by default.
func (f *guardFlags) bind(cmd *cobra.Command, defaultDir string) {
	f.Bind(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.checks, "check", nil, "a shell `command` that must succeed before an answer stands; repeatable")
	flags.StringVar(&f.dir, "dir", "", "the `folder` that checks run in (default: "+defaultDir+")")
	flags.StringVar(&f.journals, "journals", "", "the `folder` for the journals (default: your state folder)")
	flags.BoolVar(&f.watch, "watch", false, "report what the guards would do, and change nothing")
}

func (f *guardFlags) bindNotify(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.notify, "notify", "", "a shell `command` to start at each pause or halt, with JSON on its standard input")
}

// policy loads the config, and refuses now what would be a fault once an agent runs.
func (f *guardFlags) policy(cmd *cobra.Command) (guards.Policy, error) {
	if err := perform.CheckDir(f.dir); err != nil {
		return guards.Policy{}, fmt.Errorf("--dir: %w", err)
	}
	c, err := f.Load(cmd)
	if err != nil {
		return guards.Policy{}, err
	}
	config := fsm.Config{Policy: c.Policy}
	for _, warning := range (follow.Host{}).Warnings(config) {
		Warn(cmd, "%s", warning)
	}
	return c.Policy, follow.Host{}.Check(config)
}
