package llmtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/contrast"
	"github.com/agentfsm/agentfsm/llm"
)

// Playback returns a model that gives a recorded run's replies to the present agent,
// whose tools really run. It answers only the requests that were recorded. Any other
// ends the run in ERRS, with a cause that names the step and shows what differs: the
// system prompt, a tool's spec, a prompt, a result or a guard's message. So does
// a run that would be done where the recorded one went on.
//
// Text that a mask matches may differ, wherever it stands.
//
// The reply is found by the request alone. One model therefore serves any number of
// runs, resumed ones too, and the run's sub-agents, whose journals are read with it.
// Only where several sub-agents made the same request does order count: their replies
// are given in turn.
//
// Another agent's run does not say all that its model was shown. Its journal, which
// the package replay can make of a transcript, is played as [Load] plays a script, and
// fails only if it ends early.
func Playback(j fsm.Journal, masks ...*regexp.Regexp) (*Model, error) {
	p := &playback{masks: contrast.Masks(masks), served: map[*exchange]int{}, differed: map[string]string{}}
	if err := p.read(context.Background(), j, ""); err != nil {
		return nil, fmt.Errorf("playback: %w", err)
	}
	if len(p.exchanges) == 0 {
		return nil, errors.New("playback: the recording holds no reply of a model")
	}
	m := &Model{info: llm.ModelInfo{API: "playback", Name: p.runID}, answer: p.answer, playback: p}
	if p.script != nil {
		m.answer = p.script.answer
	}
	return m, nil
}

type playback struct {
	exchanges []exchange
	masks     contrast.Masks
	runID     string
	script    *place            // of the exchanges' turns, if the run is another agent's
	served    map[*exchange]int // how often a request has come, by its first match
	// differed says how the request of a sub-agent differed, by the step that called it. Its
	// parent is only told that its model failed.
	differed map[string]string
}

// exchange is a recorded request, and what came of it.
type exchange struct {
	agent   string // the calls that lead to a sub-agent; empty for the run itself
	step    int
	request llm.Request
	turn    Turn
	goesOn  bool // another request followed, with no new prompt between
}

func (p *playback) read(ctx context.Context, j fsm.Journal, agent string) error {
	records, err := j.Records(ctx)
	if err != nil {
		return err
	}
	var conversation fsm.Conversation
	var subAgents []string
	machine := fsm.NewMachine()
	open := -1 // the agent's latest exchange, until the run ends
	add := func(step int, request llm.Request, turn Turn) {
		if open >= 0 {
			p.exchanges[open].goesOn = true
		}
		open = len(p.exchanges)
		p.exchanges = append(p.exchanges, exchange{agent: agent, step: step, request: request, turn: turn})
		if p.script != nil {
			p.script.turns = append(p.script.turns, turn)
		}
	}
	for _, rec := range records {
		request := conversation.Request()
		if due := machine.Pending(); len(due) > 0 && due[0].Kind == fsm.EffectSummary {
			request = conversation.SummaryRequest(due[0])
		}
		if err := machine.Apply(rec); err != nil {
			return fmt.Errorf("record %d: %w", rec.Seq, err)
		}
		switch rec.Kind {
		case fsm.EventConfigure:
			subAgents = rec.Config.SubAgents
			if agent == "" {
				p.runID = rec.Config.RunID
			}
			if len(p.exchanges) == 0 && (rec.Config.Shadow || rec.Config.Foreign) {
				p.script = newPlace(nil)
			}
		case fsm.EventError:
			add(rec.Step, request, Turn{Err: rec.Err})
		case fsm.EventSummary:
			add(rec.Step, request, Turn{Reply: llm.Reply{Text: rec.Text, Usage: rec.Usage}})
		case fsm.EventReply:
			add(rec.Step, request, Turn{Reply: *rec.Reply})
			for i, call := range rec.Reply.Calls {
				if !slices.Contains(subAgents, call.Name) {
					continue
				}
				if err := p.readChild(ctx, j, agent, rec.Step, i+1); err != nil {
					return err
				}
			}
		}
		// A run that stops where the recorded one waited for a prompt has missed nothing yet.
		if rec.Kind == fsm.EventPrompt && rec.Text != "" {
			open = -1
		}
		conversation.Apply(rec)
	}
	return nil
}

func (p *playback) readChild(ctx context.Context, parent fsm.Journal, agent string, step, index int) error {
	child, err := parent.Child(ctx, step, index)
	if err != nil {
		return err
	}
	err = p.read(ctx, child, fmt.Sprintf("%s/%d.%d", agent, step, index))
	if closer, ok := child.(io.Closer); ok {
		err = errors.Join(err, closer.Close())
	}
	return err
}

const mismatchMark = "playback: "

func (p *playback) answer(req llm.Request) Turn {
	if found := p.matches(req); len(found) > 0 {
		// Sub-agents that were given the same task take turns, in the recorded order.
		turn := found[p.served[found[0]]%len(found)].turn
		p.served[found[0]]++
		return turn
	}
	return Turn{Err: &llm.Error{
		Class: llm.BadSetup, Message: mismatchMark + p.explain(req),
		Hint: "if the change is meant, record the run again; if the text is volatile, mask it",
	}}
}

// Unplayed returns an error if m is a playback whose recorded run went on after its
// reply to req. An agent that would be done with that reply ends in this error instead.
func (m *Model) Unplayed(req llm.Request) *llm.Error {
	if m.playback == nil {
		return nil
	}
	found := m.playback.matches(req)
	if len(found) == 0 || slices.ContainsFunc(found, func(e *exchange) bool { return !e.goesOn }) {
		return nil
	}
	return &llm.Error{
		Class: llm.BadSetup, Message: fmt.Sprintf("%sthe agent ends with %v, but the recording goes on", mismatchMark, found[0]),
		Hint: "if the change is meant, record the run again",
	}
}

// matches returns one exchange with this request for each agent that made it. That is
// the agent's last, since its others failed and were made again. Settings may differ,
// but they tell apart the attempts of a run that was restarted.
func (p *playback) matches(req llm.Request) (found []*exchange) {
	if p.script != nil {
		return []*exchange{&p.exchanges[min(p.script.shown(p.script.sinceRestart(req)), len(p.exchanges)-1)]}
	}
	sameSettings := func(e *exchange) bool { return reflect.DeepEqual(e.request.Settings, req.Settings) }
	for i := range p.exchanges {
		e := &p.exchanges[i]
		if len(e.request.Messages) != len(req.Messages) || p.difference(e.request, req) != "" {
			continue
		}
		earlier := slices.IndexFunc(found, func(other *exchange) bool { return other.agent == e.agent })
		if earlier < 0 {
			found = append(found, e)
		} else if sameSettings(e) || !sameSettings(found[earlier]) {
			found[earlier] = e
		}
	}
	return found
}

// explain sets a request beside the recorded one that it follows furthest.
func (p *playback) explain(req llm.Request) string {
	setup, history := setupOf(req), historyOf(req)
	var nearest *exchange
	var best []int
	for i := range p.exchanges {
		e := &p.exchanges[i]
		gap := len(e.request.Messages) - len(req.Messages)
		rank := []int{p.shared(historyOf(e.request), history), -max(gap, -gap), p.shared(setupOf(e.request), setup)}
		if slices.Compare(rank, best) > 0 {
			nearest = e
			best = rank
		}
	}
	explanation := fmt.Sprintf("the request for %v differs%s", nearest, p.difference(nearest.request, req))
	stepBefore := fmt.Sprintf("%s/%d", nearest.agent, nearest.step-1)
	if cause, ok := p.differed[stepBefore]; ok {
		delete(p.differed, stepBefore)
		explanation = fmt.Sprintf("the request for %v differs, because %s", nearest, cause)
	} else if best[0] == len(historyOf(nearest.request)) && best[0] < len(history) {
		last := req.Messages[len(req.Messages)-1]
		explanation = fmt.Sprintf("the recording ends with %v, but the agent asks again with %s", nearest, describe(piecesOf(last, nil)))
	}
	if nearest.agent != "" {
		p.differed[strings.TrimSuffix(nearest.agent, path.Ext(nearest.agent))] = explanation
	}
	return explanation
}

func (e *exchange) String() string {
	if e.agent != "" {
		return fmt.Sprintf("step %d of the sub-agent %s", e.step, e.agent[1:])
	}
	return fmt.Sprintf("step %d", e.step)
}
