package transcript

import (
	"cmp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/messages"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// claudeCode reads a Claude Code session log, or what it prints as stream-json.
// Sub-agents that share the file become runs of their own.
type claudeCode struct {
	*builder // the main thread's
	main     *thread
	byAgent  map[string]*thread
	byLine   map[string]*thread // by uuid; also tells a line that was written twice
}

// thread is one agent's conversation in a log.
type thread struct {
	*builder
	replies map[string]int     // turns by message id
	calls   map[[2]string]bool // by message id and call id
	// command is the latest slash command. It is a prompt only if the model answers.
	command string
}

func newClaudeCode(b *builder) reader {
	return &claudeCode{builder: b, main: newThread(b), byAgent: map[string]*thread{}, byLine: map[string]*thread{}}
}

func newThread(b *builder) *thread {
	return &thread{builder: b, replies: map[string]int{}, calls: map[[2]string]bool{}}
}

func isClaudeCodeLine(v scan.Value, kind string) bool {
	switch kind {
	case "":
		return false
	case "user", "assistant":
		return v.Get("message").Has("content")
	case "file-history-snapshot", "queue-operation", "permission-mode", "last-prompt", "custom-title":
		return true
	}
	return v.Has("parentUuid", "leafUuid") || kind == "system" && v.Has("subtype") && v.Has("session_id", "sessionId")
}

func (c *claudeCode) add(v scan.Value) {
	kind, uuid := v.Get("type").Text(), v.Get("uuid").Text()
	if c.byLine[uuid] != nil {
		return
	}
	t := c.threadOf(v)
	t.enter(v)
	m := v.Get("message")
	if uuid != "" {
		c.byLine[uuid] = t
	}
	t.firstMeta(v, "sessionId", "session_id", "agentId", "isSidechain", "cwd", "gitBranch", "version", "entrypoint", "slug")
	switch {
	case kind == "system" && v.Get("subtype").Text() == "compact_boundary", v.Get("isCompactSummary").True():
		t.compaction()
	case kind == "attachment":
		t.attachment(v.Get("attachment"))
	case strings.HasPrefix(kind, "api-request"): // a copy of what other lines hold
	case kind != "user" && kind != "assistant":
		t.otherLine(v, kind)
	case !m.Has("content"):
		t.warn("a line of the type %s that holds no message was left out", quote(kind))
	case kind == "assistant":
		t.assistant(v, m)
	default:
		parts := part.Content(m.Get("content"))
		if !t.userResults(parts) && !v.Get("isMeta").True() && !v.Get("isSynthetic").True() {
			t.user(part.Join(parts, "\n"))
		}
	}
}

// threadOf finds a line's thread. Old logs name no agent, so that only the chain
// of parents tells one sub-agent from another.
func (c *claudeCode) threadOf(v scan.Value) *thread {
	agent := v.Get("parent_tool_use_id").Text()
	if agent == "" && !v.Get("isSidechain").True() {
		return c.main
	}
	agent = cmp.Or(agent, v.Get("agentId").Text())
	t := c.byAgent[agent]
	if parent := v.Get("parentUuid"); agent == "" && (parent.Kind() == 'n' || c.byLine[parent.Text()] != nil) {
		t = c.byLine[parent.Text()]
	}
	if t == nil || t == c.main {
		t = newThread(c.another(v.Line))
	}
	c.byAgent[agent] = t
	return t
}

func (t *thread) user(s string) {
	switch {
	case hasAnyPrefix(s, "<command-name>", "<command-message>"):
		t.command = s
	case saidByUser(s):
		t.command = ""
		t.prompt(s)
	}
}

// attachment reads what the user typed while the agent was at work. The same queue
// also carries Claude Code's own notes, in other modes.
func (t *thread) attachment(v scan.Value) {
	mode := v.Get("commandMode").Text()
	if v.Get("type").Text() == "queued_command" && (mode == "prompt" || mode == "") && !v.Get("isMeta").True() {
		t.user(part.TextOf(v.Get("prompt")))
	}
}

// assistant reads one line of a reply, which has a line for each block.
func (t *thread) assistant(v, m scan.Value) {
	parts := part.Content(m.Get("content"))
	piece := llm.Reply{Text: part.Join(parts, ""), Calls: wire.CallsIn(parts), Stop: stopOf(m), Usage: messages.Usage(m.Get("usage"))}
	if v.Get("isApiErrorMessage").True() {
		t.interrupted()
		t.warn("a request failed and has no reply: %s", text.Brief(piece.Text, 100))
		return
	}
	if m.Get("model").Text() == "<synthetic>" {
		return
	}
	t.firstMeta(m, "model")
	id := m.Get("id").Scalar()
	turn, begun := t.replies[id]
	if !begun || id == "" {
		if t.command != "" {
			t.prompt(t.command)
		}
		t.reply(llm.Reply{})
		turn = t.last
		t.replies[id] = turn
		t.command = ""
	}
	for _, call := range piece.Calls {
		if key := [2]string{id, call.ID}; !t.calls[key] || id == "" || call.ID == "" {
			t.calls[key] = true
			t.call(turn, call, call.ID)
		}
	}
	t.reportUnread(scan.Value{}, parts)
	reply := &t.run.Turns[turn].Reply
	if !strings.HasSuffix(reply.Text, piece.Text) {
		reply.Text = t.join(reply.Text, piece.Text)
	}
	reply.Stop = cmp.Or(piece.Stop, reply.Stop)
	// Each line repeats the usage as far as the reply had come.
	if piece.Usage.Tokens() > reply.Usage.Tokens() {
		reply.Usage = piece.Usage
	}
}
