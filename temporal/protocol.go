package temporal

import (
	"encoding/json"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
)

// All that this file declares is stored in histories, and so can only gain
// fields.

// defaultTaskQueue is the task queue of a worker or client that names none.
const defaultTaskQueue = "agentfsm"

const (
	workflowName = "agentfsm.run"
	statusQuery  = "status"
	decideUpdate = "decide"
	promptSignal = "prompt"
	steerSignal  = "steer"

	openActivity    = "agentfsm.open"
	promptActivity  = "agentfsm.prompt"
	steerActivity   = "agentfsm.steer"
	requestActivity = "agentfsm.request"
	approveActivity = "agentfsm.approve"
	readActivity    = "agentfsm.read"
	actActivity     = "agentfsm.act"
	syncActivity    = "agentfsm.sync"
	lostActivity    = "agentfsm.lost"
	handOffActivity = "agentfsm.hand_off"
	cancelActivity  = "agentfsm.cancel"
)

const (
	// heartbeatTimeout is how long a worker can be silent before it counts as dead.
	heartbeatTimeout = 8 * time.Second
	heartbeatEvery   = 2 * time.Second
)

// input starts a workflow.
type input struct {
	turn
	// Resume takes up the run that the journal holds, where a Request wants none.
	Resume bool  `json:"resume,omitempty"`
	Place  place `json:"place,omitzero"`
	// Machine is set by continue-as-new.
	Machine   json.RawMessage     `json:"machine,omitempty"`
	Decisions map[string]decision `json:"decisions,omitempty"`
	Warnings  []string            `json:"warnings,omitempty"`
}

// turn is a request as Temporal is given it, without its attachments.
type turn struct {
	Request
	// Upload is the id of the attachments in the store.
	Upload string `json:"upload,omitempty"`
}

// signalled is the payload of the prompt and steer signals: a turn, or only its text.
type signalled struct{ turn }

func (s *signalled) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &s.Prompt) == nil {
		return nil
	}
	return json.Unmarshal(data, &s.turn)
}

// place says where a run stands in the store.
type place struct {
	Root string `json:"root"`
	// Calls lead from the root to a sub-agent. Only Step, Index and Tool are set.
	Calls []fsm.Effect `json:"calls,omitempty"`
	// Seq is the last record that the workflow has applied.
	Seq int `json:"seq,omitempty"`
	// Resumed leaves the time before the next record out of the budget.
	Resumed bool `json:"resumed,omitempty"`
}

// task is the input of every activity.
type task struct {
	place
	Request   *turn               `json:"request,omitempty"`   // for prompt and steer
	Decisions map[string]decision `json:"decisions,omitempty"` // for approve
	Stop      bool                `json:"stop,omitempty"`      // for hand_off, and for prompt in a cancelled run
}

// outcome is the output of every activity.
type outcome struct {
	// Records are the outlines of those that follow the task's Seq.
	Records []fsm.Record `json:"records,omitempty"`
	// Machine and Seq are what open found.
	Machine json.RawMessage `json:"machine,omitempty"`
	Seq     int             `json:"seq,omitempty"`

	Waiting  []fsm.Waiting `json:"waiting,omitempty"`
	SubAgent bool          `json:"sub_agent,omitempty"` // it is ready for its workflow
	Warnings []string      `json:"warnings,omitempty"`
	// Words are given when the run may come to rest.
	Words words `json:"words,omitzero"`
}

type words struct {
	Answer  string `json:"answer,omitempty"`
	Final   string `json:"final,omitempty"`
	Clipped bool   `json:"clipped,omitempty"`
}

type decision struct {
	Approved bool   `json:"approved"`
	Reason   string `json:"reason,omitempty"`
}

// decisionUpdate settles the waiting calls with these ids.
type decisionUpdate struct {
	Calls []string `json:"calls"`
	decision
}

// Status is where a run stands. Of the [fsm.Result] it has what JSON has. The
// answer is set only while the run is at rest.
type Status struct {
	fsm.Result
	// Clipped is set if the answer, or a waiting call's arguments, were too long for
	// Temporal and lost their middle. [fsm.Inspect] on the journal gives them whole.
	Clipped bool `json:"clipped,omitempty"`
	// Warnings says what was amiss with the policy when the run started, and which attachments were lost.
	Warnings []string `json:"warnings,omitempty"`
	// Failure is the model's error, if that ended the run.
	Failure *llm.Error `json:"failure,omitempty"`
}
