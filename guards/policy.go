package guards

import (
	"time"

	"github.com/agentfsm/agentfsm/internal/base/settings"
)

// A number that is 0 is not set, and means its default. These stand for the 0 of
// a config file.
const (
	NoLimit = -1 // lifts a limit of the budget
	None    = -2 // allows no nudge, or no retry
)

// Policy sets the built-in guards. A field that is not set means its default, so
// the zero Policy is the default one. As JSON it is spelt like a config file.
type Policy struct {
	// Language is that of notices and nudges: "en" (the default), "zh-CN" or "ru".
	Language   string           `json:"language"`
	Repeat     RepeatPolicy     `json:"repeated_tool_call_notice" settings:"under=provider_settings"`
	Nudge      NudgePolicy      `json:"nudge"`
	Loop       LoopPolicy       `json:"loop"`
	Restart    RestartPolicy    `json:"restart"`
	Budget     Budget           `json:"budget" settings:"strict"`
	Retry      RetryPolicy      `json:"retry"`
	Compaction CompactionPolicy `json:"compaction"`
	// Tools overrides, by name, what tools say of themselves.
	Tools map[string]ToolPolicy `json:"tools" settings:"strict"`
	// Workflow and Rules are safety settings, like Budget and Tools. Sub-agents are
	// bound by the rules, but not by the workflow.
	Workflow Workflow `json:"workflow" settings:"strict"`
	Rules    []Rule   `json:"rules" settings:"strict"`

	// moreRules are the lists that [Resolve] has found in later layers.
	moreRules []ruleList
}

// RepeatPolicy sets the notices for a call that is made again and again.
type RepeatPolicy struct {
	Enable *bool `json:"enable"` // default true
	// Threshold is the call in a row that gets the first notice; default 3.
	Threshold int `json:"threshold" jsonschema:"minimum=1"`
	// Match says what makes two calls the same: "call" (the default) for the name and the
	// arguments, or "tool" for the name alone.
	Match string `json:"match" jsonschema:"enum=call,enum=tool"`
}

// NudgePolicy sets the user turns that send a model back to work.
type NudgePolicy struct {
	Enable *bool `json:"enable"` // default true
	// OnFinish also nudges an ordinary answer of an agent that has tools and no checks.
	// That costs Max more requests a task. Unless it is set, it is on only with a Message
	// or a RulesFile, and so it can be nil in a resolved policy: see [Policy.NudgesPlainly].
	OnFinish *bool `json:"on_finish"`
	// Evidence nudges a stop that something shows to be early. Default true.
	Evidence *bool `json:"evidence"`
	// RequireCall makes the reply after a call written as text, a failing check or a
	// restart hold a call, where the API allows it. Default false.
	RequireCall *bool `json:"require_call"`
	Max         int   `json:"max" jsonschema:"minimum=0" settings:"none"`       // in a row; default 2
	MaxTotal    int   `json:"max_total" jsonschema:"minimum=0" settings:"none"` // per prompt; default 10
	// Message replaces the text of the nudge for an ordinary answer.
	Message string `json:"message"`
	// RulesFile holds completion rules for the system prompt.
	RulesFile string `json:"rules_file"`
	// DonePattern is a regular expression for answers that need no nudge.
	DonePattern string `json:"done_pattern"`
}

// LoopPolicy sets the guard that ends a run which makes no progress.
type LoopPolicy struct {
	// Enable follows [RepeatPolicy.Enable] unless it is set, so it can be
	// nil in a resolved policy: see [Policy.LoopEnabled].
	Enable      *bool `json:"enable"`
	NoticeAfter int   `json:"notice_after" jsonschema:"minimum=1"` // stale replies in a row; default 3
	HaltAfter   int   `json:"halt_after" jsonschema:"minimum=2"`   // default 5
}

// RestartPolicy sets the guard that starts a prompt afresh where the run would end
// in a loop or with a failing check.
type RestartPolicy struct {
	Enable *bool `json:"enable"`                                     // default false
	Max    int   `json:"max" jsonschema:"minimum=0" settings:"none"` // per prompt; default 2
}

// Budget bounds a run. Tokens, Cost and Time count over the whole run with its
// sub-agents, and have no limit by default. Each is checked before a request, so
// the last step can overshoot it.
type Budget struct {
	Steps        int           `json:"steps" jsonschema:"minimum=0"` // replies per prompt; default 200
	Tokens       int           `json:"tokens" jsonschema:"minimum=0"`
	Cost         float64       `json:"cost" jsonschema:"minimum=0"` // needs Prices
	Time         time.Duration `json:"time" jsonschema:"minimum=0"`
	CallsPerStep int           `json:"calls_per_step" jsonschema:"minimum=0"` // default 64
	Depth        int           `json:"depth" jsonschema:"minimum=0"`          // of sub-agents; default 3
	// Prices are by the model's name.
	Prices map[string]Price `json:"prices"`
}

// Price is what a million tokens cost. Cached tokens cost as much as Input
// unless their price is set.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
}

// RetryPolicy sets the answer to transient errors.
type RetryPolicy struct {
	Max int `json:"max" jsonschema:"minimum=0" settings:"none"` // in a row on each model; default 4
}

// CompactionPolicy sets when the oldest results and arguments are replaced by stubs,
// and the oldest turns by a summary.
type CompactionPolicy struct {
	// Enable compacts when a provider says that the context is full; default true.
	Enable *bool `json:"enable"`
	// Tokens also compacts once a request and its reply pass this size.
	Tokens int `json:"tokens" jsonschema:"minimum=0"`
	// Summaries has the model summarise the oldest turns, once nothing old is left to
	// stub; default true.
	Summaries *bool `json:"summaries"`
}

// ToolPolicy overrides the fields of the same names in a tool's spec. Asking for
// approval of a tool that neither the agent nor a sub-agent has is an error.
type ToolPolicy struct {
	Polling    *bool         `json:"polling"`
	Approval   *bool         `json:"approval"`
	IgnoreArgs []string      `json:"ignore_args"`
	Timeout    time.Duration `json:"timeout" jsonschema:"minimum=0"`
}

// LoopEnabled reports whether the loop guard of a resolved policy is on.
func (p Policy) LoopEnabled() bool {
	if p.Loop.Enable != nil {
		return *p.Loop.Enable
	}
	return on(p.Repeat.Enable)
}

// NudgesPlainly reports whether an ordinary answer is nudged. It decides for every driver.
func (p Policy) NudgesPlainly() bool {
	if p.Nudge.OnFinish != nil {
		return *p.Nudge.OnFinish
	}
	return p.Nudge.Message != "" || p.Nudge.RulesFile != ""
}

func on(flag *bool) bool { return flag != nil && *flag }

// recorded is a policy as journals hold it.
type recorded struct {
	Policy    Policy     `settings:"inline"`
	MoreRules []ruleList `json:"more_rules" settings:"strict"`
	// Older journals have these two, which mean nothing now.
	Edition int               `json:"edition"`
	Texts   map[string]string `json:"texts"`
}

// MarshalJSON writes the fields that are set.
func (p Policy) MarshalJSON() ([]byte, error) {
	return settings.JSON(recorded{Policy: p, MoreRules: p.moreRules}, false), nil
}

// UnmarshalJSON reads what MarshalJSON wrote. Use [ParsePolicy] for what people
// write: it returns the warnings.
func (p *Policy) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	doc, err := settings.Parse(data)
	if err != nil {
		return err
	}
	var r recorded
	if _, err := settings.Decode(doc, &r, recorded{Policy: defaults()}); err != nil {
		return err
	}
	*p = r.Policy
	p.moreRules = r.MoreRules
	return nil
}
