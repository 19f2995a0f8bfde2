package viewer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/command/flow"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions/diagram"
)

// outcome is what one policy makes of one run, as far as the list shows it.
type outcome struct {
	replay.Report
	Meta    map[string]string `json:"meta"`
	ID      string            `json:"id,omitempty"`
	Parent  string            `json:"parent,omitempty"`
	Started time.Time         `json:"started,omitzero"`
	Phase   string            `json:"phase,omitempty"` // the last
	// Waits says that the run itself waits for approval, of a call or of a phase.
	Waits   bool     `json:"waits,omitempty"`
	Prompts []string `json:"prompts,omitempty"` // each on one line
	Cause   string   `json:"cause,omitempty"`   // of an end in ERRS
	// Denials are the denied calls that are no findings: those of people, and invalid ones.
	Denials  []replay.Finding `json:"denials,omitempty"`
	Severity [3]int           `json:"severity"`
	// Idle names the limits that are set and cannot act on this run.
	Idle  []string `json:"idle,omitempty"`
	Setup string   `json:"setup"` // its key among the overview's setups

	policy    json.RawMessage // resolved
	drawn     diagram.Diagram
	path      flow.Path
	subAgents []string // the ids of their runs
}

// longestMeta keeps a patch or a task's text from weighing down the list.
const longestMeta = 200

func play(run replay.Run, p guards.Policy) (*outcome, error) {
	report, unplayed := run.Replay(p)
	records, err := run.Records(p)
	if err := cmp.Or(unplayed, err); err != nil {
		return nil, err
	}
	end := finding.Sum(records)
	last := end.Config
	o := &outcome{
		Report: report, Meta: make(map[string]string, len(report.Meta)), Severity: summary.Severity(&report),
		ID: text.Line(last.RunID), Parent: text.Line(last.Parent), Phase: text.Line(end.Phase), Idle: idleLimits(records, last, p),
		policy: settings.JSON(config.Explicit(last.Policy), false), path: flow.PathOf(records),
	}
	o.drawn.AddRun(records)
	o.Source = text.Line(o.Source)
	o.Setup = strconv.FormatUint(xxhash.Sum64String(fmt.Sprintf("%s %q", o.policy, o.drawn.Guards)), 36)
	for key, raw := range report.Meta {
		o.Meta[text.Line(key)] = text.Brief(summary.Plain(raw), longestMeta)
	}
	for i := range records {
		o.add(&records[i], last)
	}
	if run.Format == replay.JournalFormat && !o.State.Ended() {
		// A what-if waits for nobody, so only the journal's own records can tell.
		recorded, err := run.Records(guards.Policy{})
		o.Waits = err == nil && finding.Sum(recorded).Waits()
	}
	return o, nil
}

func (o *outcome) add(rec *fsm.Record, setup *fsm.Config) {
	if o.Started.IsZero() {
		o.Started = rec.Time
	}
	if rec.Kind == fsm.EventPrompt && rec.Text != "" {
		o.Prompts = append(o.Prompts, text.Line(strings.Join(strings.Fields(rec.Text), " ")))
	}
	if rec.Reason != "" && o.State == states.Errs {
		o.Cause = text.Brief(rec.Cause, longestMeta)
	}
	for i, c := range finding.Calls(rec) {
		if id := subAgentID(setup, c.Name, rec.Step, i+1); id != "" {
			o.subAgents = append(o.subAgents, id)
		}
	}
	for _, v := range rec.Verdicts {
		if finding.IsDenial(&v) {
			o.Denials = append(o.Denials, replay.Finding{Guard: v.Guard, Action: v.Action, Step: rec.Step, Cause: text.Brief(v.Cause, longestMeta)})
		}
	}
}

// subAgentID returns the id of the run behind a call, or "" for a plain tool's.
func subAgentID(setup *fsm.Config, tool string, step, index int) string {
	if !slices.Contains(setup.SubAgents, tool) {
		return ""
	}
	return fmt.Sprintf("%s-%d.%d", setup.RunID, step, index)
}

// idleLimits names each limit for which the run gives nothing to measure, and each
// that p sets and no replay applies. No finding would look like a limit that was kept.
func idleLimits(records []fsm.Record, last *fsm.Config, p guards.Policy) (keys []string) {
	var answered, metered, timed bool
	for i := range records {
		if reply := records[i].Reply; reply != nil {
			answered = true
			metered = metered || reply.Usage.Tokens() > 0
			timed = timed || !records[i].Time.IsZero()
		}
	}
	budget := last.Policy.Budget
	priced := false
	if len(last.Models) > 0 {
		_, priced = budget.Prices[last.Models[0].Name]
	}
	idle := map[string]bool{
		"budget.tokens":     budget.Tokens > 0 && !metered,
		"budget.cost":       budget.Cost > 0 && (!metered || !priced),
		"budget.time":       budget.Time > 0 && !timed,
		"budget.depth":      p.Budget.Depth > 0,
		"compaction.tokens": p.Compaction.Tokens > 0 && !metered,
	}
	for name, tool := range p.Tools {
		idle["tools."+text.Line(name)+".timeout"] = tool.Timeout > 0
	}
	for _, key := range slices.Sorted(maps.Keys(idle)) {
		if idle[key] && answered {
			keys = append(keys, key)
		}
	}
	return keys
}
