package chat

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// reasoning is the payload: the fields in which servers send reasoning, each of
// which goes back under the name that it came by, even when it is "".
type reasoning struct {
	ReasoningContent *wire.String           `json:"reasoning_content,omitzero"`
	Reasoning        wire.String            `json:"reasoning,omitempty"`
	Details          wire.List[wire.Object] `json:"reasoning_details,omitempty"`
	Extra            jsontext.Value         `json:"extra_content,omitempty"`
}

// kept is all that a payload holds.
type kept struct {
	reasoning
	Thinking thinking `json:"thinking,omitzero"`
}

func (k kept) payload() (*llm.Payload, error) {
	data, err := wire.Marshal(k)
	if err != nil {
		return nil, wire.Malformed(err)
	}
	if string(data) == "{}" {
		return nil, nil
	}
	return &llm.Payload{API: API, Data: []byte(data)}, nil
}

type received struct {
	Message
	reasoning
	Content content `json:"content"` // in place of the message's
}

// response is a whole response, or one chunk of a stream.
type response struct {
	Object  wire.String    `json:"object"`
	Error   jsontext.Value `json:"error"`
	Choices []choice       `json:"choices"`
	Usage   *Usage         `json:"usage"`
	Groq    struct {
		Usage *Usage         `json:"usage"`
		Error jsontext.Value `json:"error"`
	} `json:"x_groq"`
}

type choice struct {
	Index        wire.Count     `json:"index"`
	Message      *received      `json:"message"`
	Delta        *received      `json:"delta"`
	FinishReason wire.String    `json:"finish_reason"`
	Error        jsontext.Value `json:"error"`
}

// parse returns the first choice, which is empty if there is none.
func parse(data []byte) (response, choice, error) {
	var r response
	var first choice
	if err := wire.Unmarshal(data, &r); err != nil {
		return r, first, wire.Malformed(err)
	}
	for _, c := range r.Choices {
		if c.Index == 0 {
			first = c
			break
		}
	}
	r.Usage = cmp.Or(r.Usage, r.Groq.Usage)
	for _, member := range []jsontext.Value{r.Error, first.Error, r.Groq.Error} {
		if wire.IsFault(member) {
			return r, first, wire.ParseFault(member)
		}
	}
	if r.Object == "error" {
		return r, first, wire.ParseFault(data)
	}
	return r, first, nil
}

// Decode implements [wire.Codec].
func (Codec) Decode(body []byte, limit int) (llm.Reply, error) {
	r, first, err := parse(body)
	if err != nil {
		return llm.Reply{}, err
	}
	if r.Choices == nil && r.Object != "chat.completion" {
		return llm.Reply{}, wire.ErrForeign
	}
	return cmp.Or(first.Message, &received{}).reply(string(first.FinishReason), r.Usage, limit)
}

func (m *received) reply(finishReason string, usage *Usage, limit int) (reply llm.Reply, err error) {
	if err := wire.Spoilt(finishReason, usage.Usage()); err != nil {
		return reply, err
	}
	m.Message.Content = m.Content.text
	reply = m.Reply()
	reply.Stop = cmp.Or(reply.Stop, wire.Stop(finishReason))
	reply.Usage = usage.Usage()
	for i, c := range m.ToolCalls {
		if reply.Calls[i].Payload, err = (kept{reasoning: reasoning{Extra: c.Extra}}).payload(); err != nil {
			return llm.Reply{}, err
		}
	}
	if reply.Payload, err = (kept{m.reasoning, m.Content.thinking}).payload(); err != nil {
		return llm.Reply{}, err
	}
	// Reasoning that only the total shows need not count against the limit.
	return wire.Complete(reply, int(cmp.Or(usage, &Usage{}).Completion), limit), nil
}
