package responses

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

type event struct {
	Type         wire.String    `json:"type"`
	Error        jsontext.Value `json:"error"`
	Response     response       `json:"response"`
	Item         jsontext.Value `json:"item"`
	OutputIndex  *wire.Count    `json:"output_index"`
	ContentIndex wire.Count     `json:"content_index"`
	Delta        wire.String    `json:"delta"`
}

// stream builds the reply from whole items. Deltas are only passed on.
type stream struct {
	limit  int
	onText func(string)
	items  map[wire.Count]jsontext.Value // by output index
	whole  response

	spoke      bool
	item, part wire.Count // where the last text was
}

// Stream implements [wire.Codec].
func (Codec) Stream(limit int, onText func(string)) wire.Stream {
	return &stream{limit: limit, onText: onText, items: map[wire.Count]jsontext.Value{}}
}

func (s *stream) Event(data []byte) (bool, error) {
	if string(bytes.TrimSpace(data)) == "[DONE]" { // a proxy's, and no proof of a whole reply
		return false, nil
	}
	var e event
	if err := wire.Unmarshal(data, &e); err != nil {
		return false, wire.Malformed(err)
	}
	if e.Type == "error" || wire.IsFault(e.Error) {
		return false, wire.ParseFault(data)
	}
	index := *cmp.Or(e.OutputIndex, new(wire.Count(len(s.items))))
	switch e.Type {
	case "response.output_text.delta", "response.refusal.delta":
		s.say(string(e.Delta), index, e.ContentIndex)
	case "response.output_item.done":
		if e.Item.Kind() == '{' {
			s.items[index] = e.Item
		}
	case "response.completed", "response.incomplete", "response.failed":
		s.whole = e.Response
		if s.whole.Status == "" || e.Type != "response.completed" {
			s.whole.Status = wire.String(strings.TrimPrefix(string(e.Type), "response."))
		}
		return true, nil
	}
	return false, nil
}

// Finished is false, because only the terminal event says that a reply is whole.
func (s *stream) Finished() bool { return false }

// say passes text on with the separators that the whole reply will have.
func (s *stream) say(text string, item, part wire.Count) {
	switch {
	case text == "":
		return
	case s.spoke && item != s.item:
		s.onText(betweenMessages)
	case s.spoke && part != s.part:
		s.onText("\n")
	}
	s.spoke = true
	s.item = item
	s.part = part
	s.onText(text)
}

// Reply prefers the items as each was done: the terminal event may list none,
// and encrypts the reasoning anew.
func (s *stream) Reply() (llm.Reply, error) {
	whole := s.whole
	if len(whole.Output) > len(s.items) {
		for i, item := range whole.Output {
			if s.items[wire.Count(i)] == nil {
				s.items[wire.Count(i)] = item
			}
		}
	}
	whole.Output = nil
	for _, index := range slices.Sorted(maps.Keys(s.items)) {
		whole.Output = append(whole.Output, s.items[index])
	}
	reply, err := whole.reply(s.limit)
	if err == nil && s.spoke && reply.Text == "" && reply.Stop == "" {
		return llm.Reply{}, wire.Malformed(errors.New("its text came in pieces but never whole"))
	}
	return reply, err
}
