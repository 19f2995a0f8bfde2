package viewer

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

type call struct {
	Name        string       `json:"name"`
	Args        []argument   `json:"args,omitempty"`
	Result      *string      `json:"result,omitempty"`
	Attachments []attachment `json:"attachments,omitempty"` // of the result
	IsError     bool         `json:"is_error,omitempty"`
	Approved    bool         `json:"approved,omitempty"`
	// By is who approved or denied it, and Edited the arguments that they gave it.
	By     string     `json:"by,omitempty"`
	Edited []argument `json:"edited,omitempty"`
	// SubAgent is the id of the run that the call hands its task to.
	SubAgent string `json:"sub_agent,omitempty"`
	// Streak counts the matching calls in a row, this one included.
	Streak int `json:"streak"`
	// SameAs is the step that last made this very call.
	SameAs     int  `json:"same_as,omitempty"`
	SameResult bool `json:"same_result,omitempty"`

	digest uint64
}

// argument is a member of a call's arguments or, without a name, arguments that
// are no JSON object.
type argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// arguments keeps the order of the members and the spelling of numbers, which
// parsing them in the page would lose.
func arguments(args string) (list []argument) {
	args = strings.TrimSpace(args)
	if args == "" {
		return nil
	}
	if args[0] != '{' || !json.Valid([]byte(args)) {
		return []argument{{Value: text.Block(args)}}
	}
	for _, member := range scan.Parse([]byte(args), 1).Members() {
		list = append(list, argument{text.Line(string(member.Key)), text.Block(summary.Plain(member.Raw))})
	}
	return list
}

// repeats tells which calls were made before, whether or not a guard minds.
type repeats struct {
	config  *fsm.Config
	last    call
	steps   map[uint64]int
	results map[uint64]*llm.Result
}

func (r *repeats) call(step int, c llm.Call) call {
	if r.steps == nil {
		r.steps = map[uint64]int{}
		r.results = map[uint64]*llm.Result{}
	}
	ignored := r.config.Policy.Tools[c.Name].IgnoreArgs
	if i := slices.IndexFunc(r.config.Tools, func(s tools.Spec) bool { return s.Name == c.Name }); i >= 0 && ignored == nil {
		ignored = r.config.Tools[i].IgnoreArgs
	}
	next := call{Name: text.Line(c.Name), Args: arguments(c.Args), Streak: 1, digest: digest.Call(c.Name, c.Args, ignored)}
	if next.digest == r.last.digest || r.config.Policy.Repeat.Match == "tool" && next.Name == r.last.Name {
		next.Streak += r.last.Streak
	}
	next.SameAs = r.steps[next.digest]
	r.steps[next.digest] = step
	r.last = next
	return next
}

func (r *repeats) answer(c *call, result *llm.Result) {
	before := r.results[c.digest]
	r.results[c.digest] = result
	c.Result = new(text.Block(result.Text))
	c.IsError = result.IsError
	c.SameResult = before != nil && before.Text == result.Text &&
		slices.EqualFunc(before.Attachments(), result.Attachments(), func(a, b llm.Attachment) bool { return bytes.Equal(a.Data, b.Data) })
}

type attachment struct {
	Label string `json:"label"`
	// Image is a data URL, if the page is to show the picture.
	Image string `json:"image,omitempty"`
}

// mostImageBytes bounds the pictures of one run. Those past it are only named.
const mostImageBytes = 16 << 20

// album counts the bytes of a run's pictures.
type album struct{ size int }

func (b *album) add(all []llm.Attachment) (shown []attachment) {
	for _, a := range all {
		next := attachment{Label: text.Line(a.String())}
		// A recording can claim any media type for any data.
		if a.Check() == nil && a.IsImage() && b.size+len(a.Data) <= mostImageBytes {
			b.size += len(a.Data)
			next.Image = "data:" + a.MediaType + ";base64," + base64.StdEncoding.EncodeToString(a.Data)
		}
		shown = append(shown, next)
	}
	return shown
}
