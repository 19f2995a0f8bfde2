package runs

import (
	"os"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/filelock"
)

// InUse reports whether the run is paused, is open in some process, or has been
// written since it was listed. An ended run can be open too, as in a chat.
func (r *Run) InUse() bool {
	return r.Status == Paused || slices.ContainsFunc(r.family(), func(member *Run) bool {
		info, err := os.Stat(member.Journal)
		return err == nil && info.ModTime().After(r.Updated) || filelock.Held(member.Journal)
	})
}

// Remove deletes the run's journal and those of its sub-agents. Its own goes last,
// so that a failure leaves no sub-agent without its parent.
func (r *Run) Remove() error {
	for _, member := range slices.Backward(r.family()) {
		if err := os.Remove(member.Journal); err != nil {
			return err
		}
	}
	return nil
}
