// Package viewer shows runs in a browser: as a page served on loopback, which
// replays them under any policy, or as one self-contained file.
//
// The front end is in web/, and web/types.d.ts describes what this package sends it.
package viewer

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions/diagram"
)

// Viewer is a fixed set of runs. It opens no file, and is safe for concurrent use.
type Viewer struct {
	Runs []replay.Run
	// Policy is what the user set, unresolved. The form's changes lie over it.
	Policy guards.Policy
	// Problems name the input that gave no run.
	Problems []string
}

// overview is all the runs under one policy.
type overview struct {
	Runs    []summary `json:"runs"`
	Setups  []setup   `json:"setups"`
	Diagram string    `json:"diagram"`
	Repairs []string  `json:"repairs,omitempty"` // of the policy
}

type summary struct {
	replay.Report
	Meta  map[string]string `json:"meta"`
	Cause string            `json:"cause,omitempty"` // of an end in ERRS
	Setup int               `json:"setup"`           // its place in Setups
}

// setup is what many runs share: a resolved policy, and the diagram of its guards.
type setup struct {
	Policy  json.RawMessage `json:"policy"`
	Diagram string          `json:"diagram"`
}

// longestMeta keeps a patch or a task's text from weighing down the list.
const longestMeta = 200

// overview replays the runs on every processor.
func (v *Viewer) overview(ctx context.Context, p guards.Policy) (overview, error) {
	o := overview{Runs: make([]summary, len(v.Runs))}
	drawn, policies := make([]diagram.Diagram, len(v.Runs)), make([]guards.Policy, len(v.Runs))
	var workers errgroup.Group
	width := runtime.GOMAXPROCS(0)
	for first := range width {
		workers.Go(func() error {
			for i := first; i < len(v.Runs) && ctx.Err() == nil; i += width {
				report, records, err := play(v.Runs[i], p)
				if err != nil {
					return err
				}
				o.Runs[i], drawn[i], policies[i] = summarise(report, records), RunDiagram(records), lastConfig(records).Policy
			}
			return ctx.Err()
		})
	}
	if err := workers.Wait(); err != nil {
		return o, err
	}
	var sum diagram.Diagram
	setups := map[string]int{}
	for i, d := range drawn {
		AddDiagram(&sum, d)
		policy := formValues(policies[i])
		key := fmt.Sprintf("%s %q", policy, d.Guards)
		if _, ok := setups[key]; !ok {
			setups[key] = len(o.Setups)
			o.Setups = append(o.Setups, setup{policy, inlineSVG(diagram.Diagram{Guards: d.Guards})})
		}
		o.Runs[i].Setup = setups[key]
	}
	o.Diagram = inlineSVG(sum)
	return o, nil
}

func play(run replay.Run, p guards.Policy) (replay.Report, []fsm.Record, error) {
	report, err := run.Replay(p)
	if err != nil {
		return report, nil, err
	}
	records, err := run.Records(p)
	return report, records, err
}

func summarise(report replay.Report, records []fsm.Record) summary {
	s := summary{Report: report, Meta: make(map[string]string, len(report.Meta))}
	s.Source = text.Line(s.Source)
	for i := len(records) - 1; i >= 0 && s.State == states.Errs; i-- {
		if records[i].Reason != "" {
			s.Cause = text.Brief(records[i].Cause, longestMeta)
			break
		}
	}
	for key, raw := range report.Meta {
		s.Meta[text.Line(key)] = text.Brief(plain(raw), longestMeta)
	}
	return s
}

// plain returns JSON text without its quotes, and any other value as it is spelt.
func plain(raw []byte) string {
	var s string
	if len(raw) == 0 || raw[0] != '"' || json.Unmarshal(raw, &s) != nil {
		return string(raw)
	}
	return s
}

func formValues(p guards.Policy) json.RawMessage {
	p.Loop.Enable = new(p.LoopEnabled())
	return settings.JSON(p, false)
}

// inlineSVG leaves out the picture's style sheet. The page has its own, and its
// Content-Security-Policy admits no other.
func inlineSVG(d diagram.Diagram) string {
	before, rest, _ := strings.Cut(d.SVG(), "<style>")
	_, after, _ := strings.Cut(rest, "</style>")
	return before + after
}
