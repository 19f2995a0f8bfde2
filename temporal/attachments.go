package temporal

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	sdk "go.temporal.io/sdk/temporal"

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

// upload writes r's attachments to the store, and returns their id, or "" if there are none.
func (c Client) upload(ctx context.Context, r Request) (id string, err error) {
	switch {
	case len(r.Attachments) == 0:
		return "", nil
	case c.Store == nil:
		return "", errors.New("attachments need Client.Store, since they are kept out of Temporal's history")
	case strings.TrimSpace(r.Prompt) == "":
		return "", errors.New("attachments need a prompt to come with")
	}
	for _, a := range r.Attachments {
		if err := a.Check(); err != nil {
			return "", err
		}
	}
	id = runid.New() + runs.UploadSuffix
	config := &fsm.Config{RunID: id}
	if r.scheduled {
		config.Meta = map[string]string{runs.UploadSchedule: r.ID}
	}
	s := fsm.NewSession(c.Store.Journal(id))
	_, err = s.Record(ctx, fsm.Event{Kind: fsm.EventConfigure, Config: config})
	if err == nil {
		_, err = s.Record(ctx, fsm.Event{Kind: fsm.EventPrompt, Text: runs.UploadPrompt + r.ID, Attachments: r.Attachments})
	}
	if err != nil {
		return "", fmt.Errorf("storing the attachments: %w", err)
	}
	return id, nil
}

// unpack returns a turn's text and attachments. A run that is under way must not fail for
// attachments that cannot be found, so its model is told of the loss, and its status warns.
func (a *activities) unpack(ctx context.Context, r *turn, underWay bool, out *outcome) (string, []llm.Attachment, error) {
	attachments, err := a.download(ctx, r)
	if refused, ok := errors.AsType[*sdk.ApplicationError](err); ok && underWay {
		out.Warnings = append(out.Warnings, refused.Message())
		return r.Prompt + "\n\n[The attachments of this message were lost.]", nil, nil
	}
	return r.Prompt, attachments, err
}

// download returns the attachments that r points to.
func (a *activities) download(ctx context.Context, r *turn) ([]llm.Attachment, error) {
	if r.Upload == "" {
		return nil, nil
	}
	if !uploadID.MatchString(r.Upload) {
		return nil, refusal("%.200q is not the id of any attachments", r.Upload)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	records, err := a.journal(r.Upload).Records(ctx)
	if err != nil {
		return nil, err
	}
	if len(records) < 2 {
		return nil, refusal("the store does not hold the attachments %.200s: the client and the workers must share one store", r.Upload)
	}
	return records[1].Attachments, nil
}
