package temporal

import (
	"cmp"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// Folder is a store for the workers of one machine.
type Folder = journal.Folder

// Options set up a worker. All workers of one task queue need the same agent and
// the same store.
type Options struct {
	TaskQueue string // default "agentfsm"
	// Store is a [journal.Store], and defaults to the user's state folder, which serves one
	// machine. One of your own must let several processes have a journal, and none closes it.
	// If a journal has the method RecordsAfter(context.Context, int) ([]fsm.Record, error),
	// a step reads only the records that are new to its worker.
	Store interface {
		Journal(runID string) fsm.Journal
	}
	// Policy, if set, is asked at the start of each run for the policy that stands
	// in for the agent's own. If it fails, the run has a warning and the last good
	// policy, which at first is the agent's.
	Policy func() (guards.Policy, error)
	// Worker goes to Temporal. Unless they are set, its stop timeout is 15 minutes,
	// so that calls with side effects can finish, and its intervals are short enough
	// to find a dead worker in seconds.
	Worker worker.Options
}

// NewWorker returns a worker, yet to be started, that drives runs with the agent's
// models, tools, guards, checks and sub-agents. Calls that the agent's approver
// does not settle wait for [Client.Approve] or [Client.Deny]. The agent's observers
// see each activity as one call of [fsm.Agent.Resume].
func NewWorker(c client.Client, agent *fsm.Agent, opts Options) (worker.Worker, error) {
	if c == nil || agent == nil {
		return nil, errors.New("a worker needs a client and an agent")
	}
	if opts.Store == nil {
		folder, err := journalfile.StateFolder()
		if err != nil {
			return nil, err
		}
		opts.Store = Folder(folder)
	}
	o := opts.Worker
	o.WorkerStopTimeout = cmp.Or(o.WorkerStopTimeout, 15*time.Minute)
	o.MaxHeartbeatThrottleInterval = cmp.Or(o.MaxHeartbeatThrottleInterval, heartbeatEvery)
	o.StickyScheduleToStartTimeout = cmp.Or(o.StickyScheduleToStartTimeout, 2*time.Second)
	// The workflow never blocks, but tools can starve it of the processor.
	o.DeadlockDetectionTimeout = cmp.Or(o.DeadlockDetectionTimeout, 8*time.Second)

	w := worker.New(c, cmp.Or(opts.TaskQueue, defaultTaskQueue), o)
	w.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: workflowName})
	a := &activities{agent: agent, journal: opts.Store.Journal, policy: policySource{read: opts.Policy}}
	for name, fn := range a.all() {
		w.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: name})
	}
	return w, nil
}
