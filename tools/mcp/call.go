package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// What can become of a call that has no result.
const (
	notRun  = "did not take the call, so it did not run"
	unknown = "gave no result, so the outcome is unknown; check before you repeat the call"
)

// remote is one tool of a server.
type remote struct {
	session *Session
	name    string // as the server knows it
	aliases aliases
	spec    tools.Spec
}

func (r remote) Spec() tools.Spec { return r.spec }

// Call sends a call a second time, on a new connection, only if it is certain
// that the first one did not run.
func (r remote) Call(ctx context.Context, inv tools.Invocation) (tools.Output, error) {
	s := r.session
	params := &sdk.CallToolParams{Name: r.name, Arguments: r.aliases.restore(inv.Args)}
	var lost *connection
	for {
		conn, err := s.connection(ctx, lost)
		if err != nil {
			return tools.Output{}, s.failure(notRun, err)
		}
		result, fate, err := conn.call(ctx, params)
		e, answered := errors.AsType[*jsonrpc.Error](err)
		switch {
		case err == nil:
			return s.output(result), nil
		case answered && (e.Code == jsonrpc.CodeInvalidParams || e.Code == jsonrpc.CodeMethodNotFound):
			return tools.Output{}, s.failure("rejected the call", err)
		case fate == delivered:
			return tools.Output{Unsure: true}, s.failure(unknown, conn.explain(err))
		case fate == turnedAway || lost != nil:
			return tools.Output{}, s.failure(notRun, conn.explain(err))
		}
		lost = conn
	}
}

// output passes on text, images and PDFs, and describes the rest.
func (s *Session) output(result *sdk.CallToolResult) tools.Output {
	out := tools.Output{IsError: result.IsError}
	media := func(what, name, mimeType string, data []byte) string {
		a, err := llm.ReadAttachment(name, bytes.NewReader(s.secrets.Blot(data)))
		if err != nil {
			return fmt.Sprintf("[%s not shown: %s, %s]", what, mimeType, text.Count(len(data), "byte"))
		}
		out.Attachments = append(out.Attachments, a)
		return fmt.Sprintf("[Attached: %v]", a)
	}
	var parts []string
	hasText := false
	for _, content := range result.Content {
		part := "[Content of an unknown kind, not shown]"
		switch c := content.(type) {
		case *sdk.TextContent:
			part = c.Text
			hasText = hasText || c.Text != ""
		case *sdk.ImageContent:
			part = media("Image", "", c.MIMEType, c.Data)
		case *sdk.AudioContent:
			part = media("Audio", "", c.MIMEType, c.Data)
		case *sdk.ResourceLink:
			part = strings.TrimSpace(fmt.Sprintf("[Link to %s: %s] %s", c.Name, c.URI, c.Description))
		case *sdk.EmbeddedResource:
			if r := c.Resource; r != nil && len(r.Blob) > 0 {
				part = media("Resource "+r.URI, s.secrets.Hide(path.Base(r.URI)), r.MIMEType, r.Blob)
			} else if r != nil {
				part = fmt.Sprintf("[Resource %s]\n%s", r.URI, r.Text)
			}
		}
		parts = append(parts, part)
	}
	// A server that sends both is meant to say the same in each.
	if !hasText && result.StructuredContent != nil {
		data, _ := json.Marshal(result.StructuredContent) // It came as JSON.
		parts = append(parts, string(data))
	}
	if len(parts) == 0 {
		parts = []string{"[The tool returned nothing.]"}
	}
	out.Text = s.secrets.Hide(strings.Join(parts, "\n"))
	return out
}
