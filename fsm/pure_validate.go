package fsm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/schema"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
	"github.com/agentfsm/agentfsm/llm"
)

// validate denies the calls that cannot be run as they stand. Slips that have
// only one reading, such as a number in quotes, it rewrites instead. It is asked
// before the user's guards, which therefore see valid calls only.
type validate struct{ *setup }

func (validate) Name() string { return "validate" }

func (g validate) OnCall(v *guards.View, c *guards.Call) guards.Verdict {
	deny := func(cause, advice string) guards.Verdict {
		return guards.Verdict{Action: guards.Deny, Grounds: builtin.Invalid, Cause: cause, Text: "This call was not run: " + cause + ". " + advice}
	}
	if g.Foreign {
		return guards.Verdict{} // The tools are another program's.
	}
	if v.Step.Stop == llm.CutOff && c.Index == len(v.Step.Calls) {
		return deny("the reply was cut off at the token limit", "Make the call again, with shorter arguments or in several parts.")
	}
	spec := g.spec(c.Name)
	if spec.validator == nil {
		return deny(fmt.Sprintf("there is no tool named %q", text.Head(c.Name, 80)), g.toolList(v.Phase))
	}
	validator, err := spec.validator()
	if err != nil {
		return deny(fmt.Sprintf("the tool's schema is invalid (%v)", err), "Do the task without it.")
	}
	args := c.Args
	cause := "a whole number was spelt as a fraction"
	if err := checkArgs(validator, objectOrEmpty(args)); err != nil {
		mended, ok := validator.Mend(args)
		if !ok || checkArgs(validator, mended) != nil {
			// History may show {} in their place, so the model needs the quote.
			return deny(fmt.Sprintf("the arguments are invalid (%v)", err), "Correct them and call again. They were: "+text.Clip(args, 1000))
		}
		args = mended
		cause = fmt.Sprintf("the arguments were mended (%v)", err)
	}
	if mark := text.MaskIn(args); mark != "" && !spec.ReadOnly && !slices.Contains(g.SubAgents, c.Name) {
		return deny(mark+" stands for a secret value, which this call would replace with the mask",
			"Leave that text as it is and change only what is around it, or refer to the variable by its name.")
	}
	// Guards must see each value in the form that the tool gets.
	if args = validator.Normal(args); args != c.Args {
		return guards.Verdict{Action: guards.Rewrite, Args: args, Cause: cause}
	}
	return guards.Verdict{}
}

func (g validate) toolList(phase string) string {
	shown := slices.DeleteFunc(toolNames(&g.Config), func(name string) bool { return g.Policy.Workflow.Hides(phase, name) })
	if len(shown) == 0 {
		return "There are no tools: answer in text."
	}
	return "The tools are: " + strings.Join(shown, ", ") + "."
}

func toolNames(c *Config) []string {
	names := make([]string, len(c.Tools))
	for i, spec := range c.Tools {
		names[i] = spec.Name
	}
	return names
}

func checkArgs(validator *schema.Validator, args string) error {
	if err := validator.Check(args); err != nil {
		return err
	}
	if strings.TrimSpace(args)[0] != '{' {
		return errors.New("want a JSON object")
	}
	return nil
}

// objectOrEmpty spells out the {} that models leave out for a call with no arguments.
func objectOrEmpty(args string) string {
	if strings.TrimSpace(args) == "" {
		return "{}"
	}
	return args
}
