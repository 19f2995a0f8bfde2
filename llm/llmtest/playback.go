package llmtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/contrast"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

// Playback returns a model that gives a recorded run's replies to the present agent,
// whose tools really run. It answers only the requests that were recorded. Any other
// ends the run in ERRS, with a cause that names the step and shows what differs: the
// system prompt, a tool's spec, a prompt, a result or a guard's message.
//
// Text that a mask matches may differ, wherever it stands.
//
// The reply is found by the request alone. One model therefore serves any number of
// runs, resumed ones too, and the run's sub-agents, whose journals are read with it.
// Only where several sub-agents made the same request does order count: their replies
// are given in turn.
//
// Another agent's run does not say all that its model was shown. Its journal, which
// the package replay can make of a transcript, is played as [Load] plays a script.
func Playback(j fsm.Journal, masks ...*regexp.Regexp) (*Model, error) {
	p := &playback{masks: contrast.Masks(masks), served: map[*exchange]int{}}
	if err := p.read(context.Background(), j, ""); err != nil {
		return nil, fmt.Errorf("playback: %w", err)
	}
	if len(p.exchanges) == 0 {
		return nil, errors.New("playback: the recording holds no reply of a model")
	}
	m := &Model{info: llm.ModelInfo{API: "playback", Name: p.runID}, answer: p.answer}
	if p.foreign {
		turns := make([]Turn, len(p.exchanges))
		for i := range p.exchanges {
			turns[i] = p.exchanges[i].turn
		}
		m.answer = newPlace(turns).answer
	}
	return m, nil
}

type playback struct {
	exchanges []exchange
	masks     contrast.Masks
	runID     string
	foreign   bool
	served    map[*exchange]int // how often a request has come, by its first match
}

// exchange is a recorded request, and what came of it.
type exchange struct {
	agent   string // the calls that lead to a sub-agent; empty for the run itself
	step    int
	request llm.Request
	turn    Turn
}

func (p *playback) read(ctx context.Context, j fsm.Journal, agent string) error {
	records, err := j.Records(ctx)
	if err != nil {
		return err
	}
	var conversation fsm.Conversation
	var subAgents []string
	machine := fsm.NewMachine()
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
				p.foreign = rec.Config.Shadow || rec.Config.Foreign
			}
		case fsm.EventError:
			p.exchanges = append(p.exchanges, exchange{agent, rec.Step, request, Turn{Err: rec.Err}})
		case fsm.EventSummary:
			p.exchanges = append(p.exchanges, exchange{agent, rec.Step, request, Turn{Reply: llm.Reply{Text: rec.Text, Usage: rec.Usage}}})
		case fsm.EventReply:
			p.exchanges = append(p.exchanges, exchange{agent, rec.Step, request, Turn{Reply: *rec.Reply}})
			for i, call := range rec.Reply.Calls {
				if !slices.Contains(subAgents, call.Name) {
					continue
				}
				if err := p.readChild(ctx, j, agent, rec.Step, i+1); err != nil {
					return err
				}
			}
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

// matches returns one exchange with this request for each agent that made it. That is
// the agent's last, since its others failed and were made again. Settings may differ,
// but they tell apart the attempts of a run that was restarted.
func (p *playback) matches(req llm.Request) (found []*exchange) {
	sameSettings := func(e *exchange) bool { return reflect.DeepEqual(e.request.Settings, req.Settings) }
	for i := range p.exchanges {
		e := &p.exchanges[i]
		if len(e.request.Messages) != len(req.Messages) || p.compare(e.request, req) != nil {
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
	var nearest *exchange
	var best []int
	for i := range p.exchanges {
		e := &p.exchanges[i]
		gap := len(e.request.Messages) - len(req.Messages)
		rank := []int{p.sharedMessages(e.request.Messages, req.Messages), -max(gap, -gap), 0}
		if p.compareSetup(e.request, req) == nil {
			rank[2] = 1
		}
		if slices.Compare(rank, best) > 0 {
			nearest, best = e, rank
		}
	}
	step := fmt.Sprintf("step %d", nearest.step)
	if nearest.agent != "" {
		step += " of the sub-agent " + nearest.agent[1:]
	}
	if best[0] == len(nearest.request.Messages) && best[0] < len(req.Messages) {
		return "the recording ends with " + step + ", but the agent asks again with " + describeEnd(req.Messages)
	}
	d := p.compare(nearest.request, req)
	if _, inner, found := strings.Cut(d.present, mismatchMark); found && !strings.Contains(d.recorded, mismatchMark) {
		// A sub-agent's request differed first, and its result says where.
		return "the request for " + step + " differs, because " + text.Line(text.Brief(inner, 500))
	}
	return "the request for " + step + " differs in " + d.String()
}
