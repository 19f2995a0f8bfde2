package provider_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

var (
	image = llm.Attachment{MediaType: "image/gif", Data: []byte("GIF89a")}
	pdf   = llm.Attachment{Name: "a.pdf", MediaType: "application/pdf", Data: []byte("%PDF-1")}
)

func shows(attachments ...llm.Attachment) llm.Message {
	return llm.Message{Role: llm.User, Text: "Look", Attachments: attachments}
}

func TestAttachmentsReachTheModel(t *testing.T) {
	calls := []llm.Call{{ID: "a", Name: "t", Args: "{}"}, {ID: "b", Name: "t", Args: "{}"}}
	history := []llm.Message{
		shows(image, pdf),
		{Role: llm.Assistant, Calls: calls},
		{Role: llm.Tool, Results: []llm.Result{{Text: "none"}, llm.Result{Text: "two"}.WithAttachments(pdf, image)}},
		{Role: llm.Assistant, Text: "Seen."},
		{Role: llm.User, Attachments: []llm.Attachment{image}},
	}
	for api, shapes := range map[string][]string{
		"openai": {`{"type":"image_url","image_url":{"url":"data:image/gif;base64,R0lGODlh"}}`,
			`{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,JVBERi0x"}}`},
		"responses": {`{"type":"input_image","image_url":"data:image/gif;base64,R0lGODlh","detail":"auto"}`,
			`{"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,JVBERi0x"}`},
		"anthropic": {`{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"R0lGODlh"}}`,
			`{"type":"document","title":"a.pdf","source":{"type":"base64","media_type":"application/pdf","data":"JVBERi0x"}}`},
	} {
		model := llmtest.Script()
		server := llmtest.NewServer(model)
		defer server.Close()
		if _, err := client(api, server.URL).Complete(t.Context(), llm.Request{Messages: history}); err != nil {
			t.Fatal(api, err)
		}
		contains(t, string(server.Requests()[0].Body), shapes...)
		if diff := cmp.Diff(history, model.Requests()[0].Messages); diff != "" {
			t.Errorf("%s: %s", api, diff)
		}
		_, err := client(api, nowhere, noRequest(t)).Complete(t.Context(), ask(shows(llm.Attachment{MediaType: `"`, Data: image.Data})))
		contains(t, failure(t, err, llm.BadSetup).Message, "message 2", "holds image/gif")
	}
}

func TestAModelThatTakesNoAttachments(t *testing.T) {
	for _, says := range []string{"image input is not supported", "messages.0: cannot read this file"} {
		server := llmtest.NewServer(llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
			last := req.Messages[len(req.Messages)-1]
			if last.Attachments != nil || last.Results[0].Attached != nil {
				return llm.Reply{}, &llm.Error{Message: says}
			}
			return llm.Reply{Text: last.Results[0].Text}, nil
		}))
		defer server.Close()
		for api := range apis {
			// The user is told of their own attachment, and the model of a tool's.
			_, err := client(api, server.URL).Complete(t.Context(), llm.Request{Messages: []llm.Message{shows(image)}})
			contains(t, failure(t, err, llm.BadSetup).Hint, "does not take that attachment")
			req := ask(step(llm.Result{}.WithAttachments(pdf), llm.Call{Name: "t"})...)
			reply, err := client(api, server.URL).Complete(t.Context(), req)
			if err != nil || !strings.Contains(reply.Text, "a.pdf (application/pdf, 6 bytes) is not shown") || req.Messages[2].Results[0].Attached == nil {
				t.Errorf("%s: got %+v, %v", api, reply, err)
			}
		}
	}
}

func TestOneRefusedPictureDoesNotSpoilTheRest(t *testing.T) {
	var body []byte
	picky := through(func(r *http.Request) (*http.Response, error) {
		body, _ = io.ReadAll(r.Body)
		status, answer := 200, `{"content":[{"type":"text","text":"Hi"}]}`
		if bytes.Contains(body, []byte("image/gif\"")) {
			status, answer = 400, "Could not process image"
		}
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(answer))}, nil
	})
	signed := reasoned("anthropic", thinking, false)
	req := ask(signed, shows(image), signed, shows(pdf))
	if _, err := client("anthropic", nowhere, picky).Complete(t.Context(), req); err != nil {
		t.Fatal(err)
	}
	contains(t, string(body), "(image/gif, 6 bytes) is not shown", `"media_type":"application/pdf"`)
	// The second signature was given for a history that held the picture.
	if n := bytes.Count(body, []byte(`"signature"`)); n != 1 || signed.Payload.Stale {
		t.Errorf("%d signatures were sent, or the caller's history was changed: %s", n, body)
	}
}

// What a client remembers of a conversation must never show in a request.
func TestAnEditedConversationIsEncodedAnew(t *testing.T) {
	for name, edit := range map[string]func(r *llm.Request){
		"system":     func(r *llm.Request) { r.System = "New" },
		"tool":       func(r *llm.Request) { r.Tools[0].Description = "New" },
		"text":       func(r *llm.Request) { r.Messages[0].Text = "New" },
		"attachment": func(r *llm.Request) { r.Messages[0].Attachments[0] = pdf },
		"stale":      func(r *llm.Request) { r.Messages[1].Payload.Stale = true },
		"arguments":  func(r *llm.Request) { r.Messages[2].Calls[0].Args = `{"a":1}` },
		"result":     func(r *llm.Request) { r.Messages[3].Results[0].Notice = "New" },
		"its image":  func(r *llm.Request) { r.Messages[3].Results[0].Attachments()[0] = pdf },
		"shorter":    func(r *llm.Request) { r.Messages = r.Messages[:2] },
		"settings":   func(r *llm.Request) { r.Settings.MaxTokens = 5 },
		"pause ends": func(r *llm.Request) { r.Messages = append(r.Messages, user("More")) },
	} {
		for _, last := range []llm.Message{user("Go"), reasoned("anthropic", searching, false)} {
			server := llmtest.NewServer(llmtest.Script())
			req := with(llm.Settings{})
			req.Messages = slices.Concat([]llm.Message{shows(image), reasoned("anthropic", thinking, false)},
				step(llm.Result{}.WithAttachments(image), llm.Call{Name: "t"}), []llm.Message{last})
			c := client("anthropic", server.URL)
			_, _ = c.Complete(t.Context(), req) // only the bodies matter
			edit(&req)
			_, _ = c.Complete(t.Context(), req)
			server.Close()
			seen := server.Requests()
			if got, want := string(seen[1].Body), sent(t, provider.Anthropic, "m", req); got != want || got == string(seen[0].Body) {
				t.Errorf("%s: %s", name, cmp.Diff(want, got))
			}
		}
	}
}
