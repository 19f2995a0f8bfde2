package guards

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/settings"
)

// Warning is a setting that was repaired or ignored.
type Warning struct {
	Key     string // as in a config file, such as "nudge.max"
	Line    int    // 0 if it came from no file
	Message string
}

func (w Warning) String() string { return settings.Problem(w).Error() }

func defaults() Policy {
	return Policy{
		Language:   "en",
		Repeat:     RepeatPolicy{Enable: new(true), Threshold: 3, Match: "call"},
		Nudge:      NudgePolicy{Enable: new(true), Evidence: new(true), RequireCall: new(false), Max: 2, MaxTotal: 10},
		Loop:       LoopPolicy{NoticeAfter: 3, HaltAfter: 5},
		Restart:    RestartPolicy{Enable: new(false), Max: 2},
		Budget:     Budget{Steps: 200, Tokens: NoLimit, Cost: NoLimit, Time: NoLimit, CallsPerStep: 64, Depth: 3},
		Retry:      RetryPolicy{Max: 4},
		Compaction: CompactionPolicy{Enable: new(true), Tokens: NoLimit, Summaries: new(true)},
	}
}

// ParsePolicy reads a policy from YAML or JSON. What the text does not mention
// stays unset, for [Resolve]. A bad value or unknown key is an error under budget,
// tools, workflow and rules; elsewhere it is repaired, with a warning.
func ParsePolicy(data []byte) (Policy, []Warning, error) {
	doc, err := settings.Parse(data)
	if err != nil {
		return Policy{}, nil, err
	}
	var p Policy
	problems, err := settings.Decode(doc, &p, defaults())
	var warnings []Warning
	for _, problem := range problems {
		warnings = append(warnings, Warning(problem))
	}
	return p, warnings, err
}

// Resolve lays each policy over the ones before it, and all of them over the
// defaults. Their lists of rules all hold. Every run gets its policy from here. A setting that only shapes
// notices, nudges or retries is repaired, with a warning; a limit that makes no
// sense is an error.
func Resolve(layers ...Policy) (Policy, []Warning, error) {
	r := resolver{Policy: defaults()}
	for _, layer := range layers {
		r.lay(layer)
	}
	if err := cmp.Or(r.checkLimits(), r.Workflow.check(), r.checkRules()); err != nil {
		return Policy{}, nil, err
	}
	r.repair()
	return r.Policy, r.warnings, nil
}

type resolver struct {
	Policy
	warnings []Warning
}

// lay sets what one layer sets.
func (r *resolver) lay(layer Policy) {
	if layer.Workflow.Start != "" && len(layer.Workflow.Phases) > 0 {
		r.Workflow = Workflow{}
	}
	settings.Overlay(&r.Policy, layer.WithoutRules())
	for _, list := range layer.RuleLists() {
		r.addRules(list)
	}
}

func (r *resolver) checkRules() error {
	for _, list := range r.RuleLists() {
		if _, err := compileRules(list); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) warn(key, format string, args ...any) {
	r.warnings = append(r.warnings, Warning{Key: key, Message: fmt.Sprintf(format, args...)})
}

func (r *resolver) repair() {
	language, known := languageOf(r.Language)
	if !known {
		r.warn("language", "want en, zh-CN or ru, found %q; using en", r.Language)
	}
	r.Language = language
	if m := r.Repeat.Match; m != "call" && m != "tool" {
		r.warn("repeated_tool_call_notice.match", "want call or tool, found %q; using call", m)
		r.Repeat.Match = "call"
	}
	r.atLeast("repeated_tool_call_notice.threshold", &r.Repeat.Threshold, 1)
	r.atLeast("loop.notice_after", &r.Loop.NoticeAfter, 1)
	// A halt only follows a notice.
	r.atLeast("loop.halt_after", &r.Loop.HaltAfter, r.Loop.NoticeAfter+1)
	if pattern := r.Nudge.DonePattern; pattern != "" {
		if _, err := regexp.Compile(pattern); err != nil {
			r.warn("nudge.done_pattern", "%q; ignored", err)
			r.Nudge.DonePattern = ""
		}
	}
}

func (r *resolver) atLeast(key string, n *int, least int) {
	if *n < least {
		r.warn(key, "want %d or more, found %d; using %[1]d", least, *n)
		*n = least
	}
}

func (r *resolver) checkLimits() error {
	if min(r.Loop.NoticeAfter, r.Loop.HaltAfter) < 0 {
		return errors.New("loop: its counts must be positive; to turn it off, set Enable")
	}
	for _, n := range [...]int{r.Nudge.Max, r.Nudge.MaxTotal, r.Retry.Max, r.Restart.Max} {
		if n < 0 && n != None {
			return fmt.Errorf("nudges, retries and restarts are always bounded: want a positive number or None, found %d", n)
		}
	}
	b := r.Budget
	for _, limit := range [...]struct {
		key   string
		value float64
	}{
		{"steps", float64(b.Steps)}, {"tokens", float64(b.Tokens)}, {"cost", b.Cost}, {"time", float64(b.Time)},
		{"calls_per_step", float64(b.CallsPerStep)}, {"depth", float64(b.Depth)},
	} {
		if !finite(limit.value) && limit.value != NoLimit {
			return fmt.Errorf("budget.%s: want a positive number or NoLimit, found %v", limit.key, limit.value)
		}
	}
	for _, model := range slices.Sorted(maps.Keys(b.Prices)) {
		if p := b.Prices[model]; !finite(p.Input) || !finite(p.Output) || !finite(p.CacheRead) || !finite(p.CacheWrite) {
			return fmt.Errorf("budget.prices.%s: want prices of 0 or more, found %+v", model, p)
		}
	}
	return nil
}

// finite is false for negative numbers too.
func finite(x float64) bool { return x >= 0 && x <= math.MaxFloat64 }
