package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/internal/transcript"
)

func readJournal(r io.Reader, source string) (Run, error) {
	run := Run{Source: source, Format: JournalFormat}
	var err error
	if run.journal, run.Warnings, err = journal.Read(r); err == nil && len(run.journal) == 0 {
		err = errors.New("the journal holds no record")
	}
	if err != nil {
		return Run{Source: source}, &transcript.Error{Source: source, Err: err}
	}
	run.recorded = finding.Sum(run.journal)
	run.Meta = journalMeta(run.recorded.Config)
	if run.recorded.Steps == 0 {
		run.Warnings = append(run.Warnings, "no reply of a model was found in this run")
	}
	return run, nil
}

// journalMeta holds what names the run, and over that its own metadata.
func journalMeta(c *fsm.Config) map[string]json.RawMessage {
	meta := map[string]json.RawMessage{}
	set := func(key, value string) {
		if value != "" {
			meta[key], _ = json.Marshal(value) // text always has a JSON form
		}
	}
	set("run_id", c.RunID)
	set("agent", c.Name)
	set("parent", c.Parent)
	if len(c.Models) > 0 {
		set("model", c.Models[0].Name)
	}
	for key, value := range c.Meta {
		set(key, value)
	}
	return meta
}

func (r *Run) isWhatIf(p guards.Policy, own []guards.Guard) bool {
	recorded := r.recorded.Config.Guards
	return !reflect.ValueOf(p).IsZero() && changesPolicy(r.journal, p) ||
		slices.ContainsFunc(own, func(g guards.Guard) bool { return g == nil || !slices.Contains(recorded, g.Name()) })
}

// leftOut warns of each guard that the run had and its what-if has not.
func (r *Run) leftOut(p guards.Policy, own []guards.Guard) (warnings []string) {
	if !r.isWhatIf(p, own) {
		return nil
	}
	for _, name := range r.recorded.Config.Guards {
		if !slices.ContainsFunc(own, func(g guards.Guard) bool { return g.Name() == name }) {
			warnings = append(warnings, fmt.Sprintf("the run had the guard %q, which was not given and is left out", name))
		}
	}
	return warnings
}
