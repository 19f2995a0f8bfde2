package temporal

import (
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
)

// Store holds the journals that workers share. Any [journal.Store] is one.
type Store interface {
	// Journal returns a run's journal, empty if it is new. Several processes can
	// have one journal at a time, and none closes it. If it also has the method
	//
	//	RecordsAfter(ctx context.Context, seq int) ([]fsm.Record, error)
	//
	// then a step reads only the records that are new to its worker.
	Journal(runID string) fsm.Journal
}

// Folder is a [Store] for the workers of one machine.
type Folder = journal.Folder
