package guards

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Unmatched names each place where a rule or a branch of p speaks of a tool or an argument
// that does not exist, and so fails open. Tools has the names of each tool's arguments, or
// none if the tool may take any. A key ends in ".when" if a condition asks for a tool that
// is unlike all of these, and so may be another agent's.
func (p Policy) Unmatched(tools map[string][]string) []Warning {
	s := spelling{tools: tools, names: slices.Sorted(maps.Keys(tools))}
	for key, when := range p.Workflow.conditions() {
		s.checkEarlierCalls(key, when)
	}
	for _, m := range slices.Concat(newRules(&p).lists...) {
		s.checkEarlierCalls(m.key, m.when)
		// An allow that matches nothing allows nothing.
		if m.Action != RuleAllow && m.At != atFinish {
			s.checkCall(&m)
		}
	}
	return s.unmatched
}

// spelling holds a policy's names against those of the tools.
type spelling struct {
	tools     map[string][]string
	names     []string
	unmatched []Warning
}

func (s *spelling) warn(key, message string) {
	s.unmatched = append(s.unmatched, Warning{Key: key, Message: message})
}

// fitting returns the tools that a glob matches, and warns if there is none.
func (s *spelling) fitting(key, glob string) []string {
	fit := slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return !history.Fits(glob, name) })
	if len(fit) == 0 && glob != "*" {
		s.warn(key, settings.NoTool(glob, s.names))
	}
	return fit
}

func (s *spelling) checkEarlierCalls(key string, when condition.Condition) {
	var fit []string
	for _, glob := range when.Needs().Calls {
		if slices.ContainsFunc(s.names, func(name string) bool { return isMisspelling(glob, name) }) {
			fit = append(fit, s.fitting(key, glob)...)
		} else {
			fit = append(fit, s.fitting(key+".when", glob)...)
		}
	}
	_, asked := when.Arguments()
	for _, arg := range s.slips(asked, fit) {
		s.warn(key, fmt.Sprintf("no tool whose calls the condition looks up has the argument %q", arg))
	}
}

func (s *spelling) checkCall(m *matcher) {
	const lacks = "no tool that %q matches has the argument %q"
	fit := s.fitting(m.key+".tool", m.Tool)
	asked, _ := m.when.Arguments()
	for _, arg := range s.slips(asked, fit) {
		s.warn(m.key, fmt.Sprintf(lacks, m.Tool, arg))
	}
	for _, arg := range slices.Sorted(maps.Keys(m.Args)) {
		mayTake := func(tool string) bool {
			return len(s.tools[tool]) == 0 || slices.ContainsFunc(s.tools[tool], func(name string) bool { return strings.EqualFold(name, arg) })
		}
		if len(fit) > 0 && !slices.ContainsFunc(fit, mayTake) {
			s.warn(m.key+".args", fmt.Sprintf(lacks, m.Tool, arg))
		}
	}
}

// slips returns the arguments that none of the tools has, though one has nearly that name. A
// condition may well ask whether there is an argument that no tool has, so only a slip counts.
// It is none to ask for both names, and cc is another word than bcc.
func (s *spelling) slips(asked, tools []string) (slips []string) {
	for _, arg := range asked {
		meant := func(name string) bool {
			return isMisspelling(arg, name) && strings.EqualFold(text.Head(arg, 1), text.Head(name, 1)) && !slices.Contains(asked, name)
		}
		has := func(tool string) bool { return len(s.tools[tool]) == 0 || slices.Contains(s.tools[tool], arg) }
		hasLike := func(tool string) bool { return slices.ContainsFunc(s.tools[tool], meant) }
		if !slices.ContainsFunc(tools, has) && slices.ContainsFunc(tools, hasLike) {
			slips = append(slips, arg)
		}
	}
	return slips
}

// isMisspelling reports whether a name, which is no glob, is a slip or two away from a tool's.
func isMisspelling(name, tool string) bool {
	return !strings.ContainsAny(name, "*?[") && text.Distance(strings.ToLower(name), strings.ToLower(tool)) <= min(2, len(tool)/3)
}
