package transcript

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/llm"
)

// codex reads a Codex rollout: Responses items, among events that repeat them
// for the screen. Early rollouts have a header and then bare items.
type codex struct {
	*builder
	headed bool
	// counted is the latest running total. The same count is logged many times.
	counted llm.Usage
	// previous is the latest item's line, to know one that was written twice.
	previous []byte
	// ownFrom is the ordinal of a sub-agent's first line of its own. Those before
	// it are a copy of its parent's history.
	ownFrom int
}

var codexUsage = usageNames{"input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens", "reasoning_output_tokens"}

func newCodex(b *builder) reader { return &codex{builder: b} }

func isCodexLine(v scan.Value, kind string) bool {
	switch kind {
	case "session_meta", "response_item", "event_msg", "turn_context", "compacted":
		return v.Has("payload")
	}
	return v.Get("record_type").Text() == "state" || isEarlyCodexHeader(v)
}

func isEarlyCodexHeader(v scan.Value) bool {
	return v.Has("instructions") && v.Has("id") && v.Has("timestamp") && len(v.Members()) <= 4
}

func (c *codex) takes(format string) bool { return format == Codex || isConversation(format) }

func (c *codex) add(v scan.Value) {
	if c.ownFrom > 0 && v.Has("ordinal") && v.Get("ordinal").Count() < c.ownFrom {
		return
	}
	payload := v.Get("payload")
	switch kind := v.Get("type").Text(); {
	case kind == "response_item":
		if v.Has("timestamp") && string(v.Raw) == string(c.previous) {
			return
		}
		c.previous = append(c.previous[:0], v.Raw...)
		c.addItem(payload)
	case kind == "event_msg":
		c.event(payload)
	case kind == "session_meta":
		c.header(payload)
	case kind == "turn_context":
		c.firstMeta(payload, "model", "effort")
	case kind == "compacted":
		c.compaction()
	case isEarlyCodexHeader(v):
		c.header(v)
	case payload.Raw == nil:
		c.addItem(v)
	}
}

// header reads the first header. A forked session repeats its parent's after it.
func (c *codex) header(v scan.Value) {
	if !c.headed {
		c.headed = true
		c.ownFrom = v.Get("subagent_history_start_ordinal").Count()
		c.system(cmp.Or(v.Get("base_instructions").Get("text").Text(), v.Get("instructions").Text()))
		c.addMeta(v, "base_instructions", "instructions")
	}
}

func (c *codex) event(v scan.Value) {
	switch v.Get("type").Text() {
	case "turn_aborted":
		c.interrupted()
		c.open = false
	case "task_complete":
		c.open = false
	case "token_count":
		info := v.Get("info")
		total := codexUsage.read(info.Get("total_token_usage"))
		if total == (llm.Usage{}) || total == c.counted {
			return
		}
		c.counted = total
		if c.last >= 0 {
			c.latest().Usage = c.latest().Usage.Add(codexUsage.read(info.Get("last_token_usage")))
		}
	}
}
