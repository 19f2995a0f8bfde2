package fsm

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// Conversation keeps what a [Machine] leaves out of a run's records, because it
// grows. It builds the requests, and holds the answer and the tools' notes. The zero
// value is ready for a run's first record. It is not safe for concurrent use.
type Conversation struct {
	system    string
	tools     []llm.ToolSpec
	messages  []llm.Message
	steps     []int // of each message
	notes     map[string]string
	answer    answer
	settings  requestSettings
	checking  []string // the tools with which a model may only be checking its work
	workflow  guards.Workflow
	phase     string
	entering  string      // the phase that waits for approval
	phaseTurn llm.Message // with which the phase began
	// task is the place of the latest prompt among the messages.
	task int
	// longOpening is set once the first message has proved too long to stay whole.
	longOpening bool
	// unread holds the messages that steer the run, until they can join the history.
	unread []llm.Message
	// maxResult is [Config.MaxResult].
	maxResult int

	// The reply with calls waits here for its results, so that messages is
	// always a history that a provider accepts.
	open    llm.Message
	results []llm.Result
	// lastWord is set while the last message is a reply that ended the run.
	lastWord bool
	// afterNudge is set while the last message is a nudge.
	afterNudge bool
}

// Apply takes in a record that a [Machine] has accepted.
func (c *Conversation) Apply(rec Record) { c.apply(&rec) }

func (c *Conversation) apply(rec *Record) {
	before := len(c.messages)
	phaseWaited := c.entering != ""
	c.takeIn(&rec.Event)
	c.answer.judge(rec)
	c.settings.takeIn(rec)
	for _, v := range rec.Verdicts {
		switch {
		case v.Ignored:
		case v.Action == guards.Nudge:
			c.nudge(v.Verdict, rec.Step)
		case v.Index > 0 && v.Index <= len(c.results):
			amend(&c.results[v.Index-1], &v)
		}
	}
	if c.results != nil && closesStep(rec) {
		c.closeStep(rec.Step)
	}
	for _, v := range rec.Verdicts {
		if v.Phase != "" && !v.Ignored {
			c.changePhase(v.Verdict, rec.Step)
		}
		if compacts(&v.Verdict) && !v.Ignored {
			c.compact(v.Verdict)
		}
		if v.Action == guards.Restart && !v.Ignored {
			c.restart(v.Verdict, rec.Step)
		}
	}
	if len(rec.Edges) > 0 {
		c.addUnread(rec.Step)
	}
	if rec.haltsOnUsersTurn() {
		c.withhold(before + len(rec.History))
	}
	if rec.Reason != "" && rec.Err != nil && rec.Err.Class == llm.ContextFull {
		c.longOpening = c.longOpening || openingIsLongest(c.messages)
	}
	switch {
	case c.entering != "":
		// Whatever stops the run now, it goes on with that phase, which needs the answer.
	case rec.Reason != "" && (len(c.messages) > before || phaseWaited):
		c.lastWord = c.endsOnReply()
	case phaseWaited && c.endsOnReply():
		c.askAgain() // A new workflow lacks the phase to which the answer led.
	}
}

// withhold takes out what the user has said from the place first on. The run can be
// resumed, and the model must not read it then.
func (c *Conversation) withhold(first int) {
	for i := first; i < len(c.messages); i++ {
		if isUsers(&c.messages[i]) {
			c.messages[i] = llm.Message{Role: llm.User, Text: withheldTurn, Automatic: true}
		}
	}
}

func (c *Conversation) endsOnReply() bool {
	return len(c.messages) > 0 && c.messages[len(c.messages)-1].Role == llm.Assistant
}

// askAgain takes back the last reply. A request that ended on the model's own reply
// would be a prefill, which some providers refuse.
func (c *Conversation) askAgain() {
	c.truncate(len(c.messages) - 1)
	c.answer.askAgain()
}

// truncate keeps the first n messages, and leaves earlier requests as they were.
func (c *Conversation) truncate(n int) {
	c.messages = slices.Clip(c.messages[:n])
	c.steps = c.steps[:n]
}

func (c *Conversation) nudge(v guards.Verdict, step int) {
	c.add(llm.Message{Role: llm.User, Text: v.Text, Automatic: true}, step)
	c.afterNudge = true
	if v.RequireCall && len(c.tools) > 0 {
		c.settings.own.ToolChoice = llm.CallRequired
	}
}

// closesStep reports whether the open calls all have their results after a record.
func closesStep(rec *Record) bool {
	if rec.suspends() || rec.Kind == EventPrompt {
		return false
	}
	return slices.ContainsFunc(rec.Edges, func(t transitions.Transition) bool { return t.To == states.Wait || t.To == states.Errs })
}

// closeStep adds the reply with calls, and their results, to the history.
func (c *Conversation) closeStep(step int) {
	for i := range c.results {
		cut(&c.results[i], c.maxResult)
	}
	c.add(c.open, step)
	c.add(llm.Message{Role: llm.Tool, Results: c.results}, step)
	c.answer.afterCalls(c.stepChangedSomething)
	c.open = llm.Message{}
	c.results = nil
}

func (c *Conversation) stepChangedSomething() bool {
	for i, call := range c.open.Calls {
		if !c.results[i].IsError && !slices.Contains(c.checking, call.Name) {
			return true
		}
	}
	return false
}

func (c *Conversation) takeIn(ev *Event) {
	switch {
	case ev.Kind == EventConfigure && ev.Config != nil:
		c.configure(ev.Config)
	case ev.Kind == EventPrompt:
		c.prompt(ev)
	case ev.Kind == EventSteer:
		c.unread = append(c.unread, llm.Message{Role: llm.User, Text: ev.Text, Attachments: ev.Attachments})
	case ev.Kind == EventApproval:
		c.entering = ""
	case ev.Kind == EventCancel:
		c.breakOff(ev)
	case ev.Kind == EventSummary:
		c.summarise(ev)
	case ev.Kind == EventReply && ev.Reply != nil:
		c.reply(ev.Reply, ev.Step)
	case ev.Kind == EventResult && ev.Result != nil && ev.Index > 0 && ev.Index <= len(c.results):
		c.results[ev.Index-1].Text = ev.Result.Text
		c.results[ev.Index-1].IsError = ev.Result.IsError
		c.results[ev.Index-1].Attached = ev.Result.Attached
	}
	for key, value := range ev.Notes {
		if c.notes == nil {
			c.notes = map[string]string{}
		}
		c.notes[key] = value
		if value == "" {
			delete(c.notes, key)
		}
	}
}

func (c *Conversation) configure(config *Config) {
	system := config.System
	if config.Rules != "" {
		system = strings.TrimSpace(system + "\n\n# Completion rules\n\n" + config.Rules)
	}
	var specs []llm.ToolSpec
	c.checking = nil
	for _, t := range config.Tools {
		// A tool that takes a command is how a model runs the tests.
		if t.ReadOnly || strings.Contains(string(t.Schema), `"command"`) {
			c.checking = append(c.checking, t.Name)
		}
		specs = append(specs, llm.ToolSpec{Name: t.Name, Description: t.Description, Schema: t.Schema})
	}
	if len(c.messages)+len(c.results) > 0 && (system != c.system || !sameJSON(specs, c.tools)) {
		c.markStale()
	}
	c.system = system
	c.tools = specs
	c.maxResult = config.MaxResult
	c.setWorkflow(config.Policy.Workflow)
}

func (c *Conversation) prompt(ev *Event) {
	for _, msg := range ev.History {
		if isUsers(&msg) {
			c.task = len(c.messages)
		}
		c.add(msg, 0)
	}
	c.addUnread(ev.Step)
	if ev.Text != "" {
		c.task = len(c.messages)
		c.add(llm.Message{Role: llm.User, Text: ev.Text, Attachments: ev.Attachments}, ev.Step)
		c.answer = answer{}
		c.settings.own = llm.Settings{}
	} else if c.lastWord {
		c.askAgain()
	}
	c.lastWord = false
}

func (c *Conversation) reply(r *llm.Reply, step int) {
	msg := llm.Message{Role: llm.Assistant, Text: r.Text, Calls: r.Calls, Payload: r.Payload}
	if r.Stop == llm.Refusal {
		// Its calls never run, and its payload may hold them.
		msg.Calls = nil
		msg.Payload = nil
	}
	c.settings.own.ToolChoice = ""
	spoke := strings.TrimSpace(r.Text) != ""
	if spoke {
		c.answer.replies = append(c.answer.replies, r.Text)
	}
	switch {
	case len(msg.Calls) > 0:
		c.open = msg
		c.results = make([]llm.Result, len(msg.Calls))
	case spoke || r.Stop == llm.Paused && r.Payload != nil:
		c.add(msg, step)
	}
}

func (c *Conversation) add(msg llm.Message, step int) {
	if len(c.messages) == cap(c.messages) {
		// Doubling copies less than append does once a slice is long.
		c.messages = slices.Grow(c.messages, max(len(c.messages), 10))
	}
	c.messages = append(c.messages, msg)
	c.steps = append(c.steps, step)
	c.lastWord = false
	c.afterNudge = false
}

// Request returns what the model is to be shown next. Later records do not
// change it.
func (c *Conversation) Request() llm.Request {
	shown := c.shownTools()
	return llm.Request{System: c.system, Messages: slices.Clip(c.messages), Tools: shown, Settings: c.settings.next(shown)}
}

// Notes returns the tools' notes. The map is the conversation's own.
func (c *Conversation) Notes() map[string]string { return c.notes }

// Answer returns the replies that make up [Result.Answer], and the last of them alone.
func (c *Conversation) Answer() (all, final string) {
	replies := c.answer.replies
	if len(replies) == 0 {
		return "", ""
	}
	return strings.Join(replies, "\n\n"), replies[len(replies)-1]
}

// sameJSON compares values as a journal would hold them.
func sameJSON[T any](a, b T) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
