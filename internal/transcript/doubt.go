package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// How much may come before a transcript's first record.
const (
	maxStrayText    = 8
	maxStrayRecords = 1000
)

var errNoMessages = errors.New("no messages in a known format")

// familiarText finds in damaged JSON what only a transcript would hold.
var familiarText = regexp.MustCompile(`"role"\s*:\s*"(system|developer|user|assistant|tool)"|` +
	`"(messages|traj|history|simulations)"\s*:\s*\[|"ATIF-v|"(parentUuid|isSidechain|leafUuid|session_meta|` +
	`response_item|responses_create_params|tool_call_metadata)"|"source"\s*:\s*"(user|agent|environment)"|` +
	`"(projectHash|part_kind|resourceSpans|parentObservationId|additional_kwargs|eval_id|gen_ai\.[\w.]+)"|"lc"\s*:\s*1\b|"role"\s*:\s*"model"|"from"\s*:\s*"(human|gpt)"`)

// logText finds in sound JSON what any agent's log is likely to hold.
var logText = regexp.MustCompile(`(?i)"(assistant|(tool|function)[_-]?(call|use|name|result)\w*)"`)

// doubt gathers the faults of a file that has shown no transcript yet, to tell a
// damaged transcript from a file of another kind without reading all of it.
type doubt struct {
	faults    []fault
	strayText int
	binary    bool
	familiar  bool
	// logLike says that a sound record, which could not be read, speaks of roles or calls.
	logLike bool
}

type fault struct {
	line    int
	cause   error
	damaged bool // as against sound JSON of an unknown shape
}

func (d *doubt) weigh(damage *scan.Damage) {
	if d == nil || len(damage.Text) == 0 {
		return
	}
	head := damage.Text[:min(len(damage.Text), 256<<10)]
	if head[0] == '{' || head[0] == '[' {
		d.familiar = d.familiar || familiarText.Match(head)
		if d.familiar {
			return
		}
	}
	d.strayText++
	d.binary = !d.familiar && bytes.IndexByte(head, 0) >= 0
}

// see is given a sound record in which no transcript was found.
func (d *doubt) see(record []byte) {
	if d != nil && !d.logLike {
		d.logLike = logText.Match(record[:min(len(record), 256<<10)])
	}
}

// settled reports whether it is no use to read on.
func (d *doubt) settled() bool {
	return d != nil && !d.familiar && (d.binary || d.strayText > maxStrayText || len(d.faults) > maxStrayRecords)
}

func (d *doubt) verdict() error {
	switch {
	case d.binary:
		return refusal(ErrNotTranscript, errors.New("binary data"))
	case len(d.faults) == 0:
		return fmt.Errorf("%w: it is empty", ErrNotTranscript)
	}
	kind := ErrNotTranscript
	if d.logLike {
		kind = ErrUnreadLog
	}
	return refusal(kind, fmt.Errorf("line %d: %w", d.faults[0].line, d.faults[0].cause))
}

func refusal(kind, cause error) error {
	return fmt.Errorf("%w: %w; the formats that are read are %s", kind, cause, strings.Join(Formats(), ", "))
}
