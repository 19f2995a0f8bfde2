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

var errUnknown = errors.New("gave no result, so the outcome is unknown; check before you repeat the call")

// remote is one tool of a server.
type remote struct {
	session *Session
	name    string // as the server knows it
	aliases aliases
	spec    tools.Spec
}

func (r remote) Spec() tools.Spec { return r.spec }

func (r remote) Call(ctx context.Context, inv tools.Invocation) (tools.Output, error) {
	args := inv.Args
	if len(args) == 0 {
		args = json.RawMessage("{}")
	}
	result, err := r.session.call(ctx, &sdk.CallToolParams{Name: r.name, Arguments: r.aliases.restore(args)})
	if err != nil {
		return tools.Output{Unsure: errors.Is(err, errUnknown)}, err
	}
	out := output(result)
	out.Text = r.session.secrets.Hide(out.Text)
	return out, nil
}

// call sends a call a second time, on a new connection, only if it is certain
// that the first one did not run.
func (s *Session) call(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, error) {
	var lost *connection
	for {
		conn, err := s.connection(ctx, lost)
		if err != nil {
			return nil, s.notRun(err)
		}
		result, fate, err := conn.call(ctx, params)
		e, answered := errors.AsType[*jsonrpc.Error](err)
		switch {
		case err == nil:
			return result, nil
		case answered && (e.Code == jsonrpc.CodeInvalidParams || e.Code == jsonrpc.CodeMethodNotFound):
			return nil, fmt.Errorf("MCP server %q rejected the call: %w", s.name, s.conceal(err))
		case fate == delivered:
			return nil, fmt.Errorf("MCP server %q %w: %w", s.name, errUnknown, s.conceal(conn.link.explain(err)))
		case fate == turnedAway || lost != nil:
			return nil, s.notRun(conn.link.explain(err))
		}
		lost = conn
	}
}

func (s *Session) notRun(err error) error {
	return fmt.Errorf("MCP server %q did not take the call, so it did not run: %w", s.name, s.conceal(err))
}

// output passes on text, images and PDFs, and describes the rest.
func output(result *sdk.CallToolResult) tools.Output {
	out := tools.Output{IsError: result.IsError}
	var parts []string
	hasText := false
	for _, content := range result.Content {
		if t, ok := content.(*sdk.TextContent); ok && t.Text != "" {
			hasText = true
		}
		if a, ok := attachment(content); ok {
			out.Attachments = append(out.Attachments, a)
			parts = append(parts, fmt.Sprintf("[Attached: %v]", a))
		} else {
			parts = append(parts, contentText(content))
		}
	}
	// A server that sends both is meant to say the same in each.
	if !hasText && result.StructuredContent != nil {
		// It came as JSON, so it can go as JSON.
		data, _ := json.Marshal(result.StructuredContent)
		parts = append(parts, string(data))
	}
	if len(parts) == 0 {
		parts = []string{"[The tool returned nothing.]"}
	}
	out.Text = strings.Join(parts, "\n")
	return out
}

// attachment reports false for content that is no image or PDF, or is too large.
func attachment(content sdk.Content) (llm.Attachment, bool) {
	var name string
	var data []byte
	switch c := content.(type) {
	case *sdk.ImageContent:
		data = c.Data
	case *sdk.EmbeddedResource:
		if c.Resource != nil {
			name = path.Base(c.Resource.URI)
			data = c.Resource.Blob
		}
	}
	a, err := llm.ReadAttachment(name, bytes.NewReader(data))
	return a, err == nil
}

func contentText(content sdk.Content) string {
	notShown := func(what, mimeType string, data []byte) string {
		return fmt.Sprintf("[%s not shown: %s, %s]", what, mimeType, text.Count(len(data), "byte"))
	}
	switch c := content.(type) {
	case *sdk.TextContent:
		return c.Text
	case *sdk.ImageContent:
		return notShown("Image", c.MIMEType, c.Data)
	case *sdk.AudioContent:
		return notShown("Audio", c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[Link to %s: %s] %s", c.Name, c.URI, c.Description))
	case *sdk.EmbeddedResource:
		if c.Resource == nil {
			break
		}
		if len(c.Resource.Blob) > 0 {
			return notShown("Resource "+c.Resource.URI, c.Resource.MIMEType, c.Resource.Blob)
		}
		return fmt.Sprintf("[Resource %s]\n%s", c.Resource.URI, c.Resource.Text)
	}
	return "[Content of an unknown kind, not shown]"
}
