package temporal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
	"github.com/agentfsm/agentfsm/llm"
)

// A prompt's attachments never pass through Temporal. The client writes them to
// the store, as the one prompt of a journal of their own, and Temporal is given that
// journal's id. The worker copies them into the run's journal. No run's id has a
// dot before a letter, so the two cannot clash.
var uploadID = regexp.MustCompile(`^[\w-]+\.attachments$`)

// upload writes r's attachments to the store, and returns a turn that points to them.
func (c Client) upload(ctx context.Context, r Request) (turn, error) {
	if len(r.Attachments) == 0 {
		return turn{Request: r}, nil
	}
	if c.Store == nil {
		return turn{}, errors.New("attachments need Client.Store, since they are kept out of Temporal's history")
	}
	if strings.TrimSpace(r.Prompt) == "" {
		return turn{}, errors.New("attachments need a prompt to come with")
	}
	for _, a := range r.Attachments {
		if err := a.Check(); err != nil {
			return turn{}, err
		}
	}
	id := runid.New() + runs.UploadSuffix
	s := fsm.NewSession(c.Store.Journal(id))
	for _, ev := range []fsm.Event{
		{Kind: fsm.EventConfigure, Config: &fsm.Config{RunID: id}},
		{Kind: fsm.EventPrompt, Text: runs.UploadPrompt + r.ID, Attachments: r.Attachments},
	} {
		if _, err := s.Record(ctx, ev); err != nil {
			return turn{}, fmt.Errorf("storing the attachments: %w", err)
		}
	}
	return turn{r, id}, nil
}

// download returns the attachments that r points to.
func (a *activities) download(ctx context.Context, r *turn) ([]llm.Attachment, error) {
	if r.Upload == "" {
		return nil, nil
	}
	if !uploadID.MatchString(r.Upload) {
		return nil, refusal("%q is not the id of any attachments", r.Upload)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	records, err := a.store.Journal(r.Upload).Records(ctx)
	if err != nil {
		return nil, err
	}
	if len(records) < 2 {
		return nil, refusal("the store does not hold the attachments %s: the client and the workers must share one store", r.Upload)
	}
	return records[1].Attachments, nil
}

// signalled is the payload of the prompt and steer signals. Without attachments it is a
// string, which is all that the first release sent and read.
type signalled struct {
	Prompt string `json:"prompt"`
	Upload string `json:"upload"`
}

func (c Client) signalFor(ctx context.Context, runID, text string, attachments []llm.Attachment) (signalled, error) {
	text = c.redacted(text)
	if err := checkSize(jsonSize(text)); err != nil {
		return signalled{}, err
	}
	uploaded, err := c.upload(ctx, Request{ID: runID, Prompt: text, Attachments: attachments})
	return signalled{Prompt: text, Upload: uploaded.Upload}, err
}

func (s signalled) turn() turn { return turn{Request{Prompt: s.Prompt}, s.Upload} }

func (s signalled) MarshalJSON() ([]byte, error) {
	if s.Upload == "" {
		return json.Marshal(s.Prompt)
	}
	type fields signalled
	return json.Marshal(fields(s))
}

func (s *signalled) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &s.Prompt) == nil {
		return nil
	}
	type fields signalled
	return json.Unmarshal(data, (*fields)(s))
}
