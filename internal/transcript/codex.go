package transcript

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// codex reads a Codex rollout: Responses items, among events that repeat them
// for the screen. Early rollouts have a header and then bare items.
type codex struct {
	*builder
	headed bool
	// counted is the latest running total. The same count is logged many times.
	counted codexUsage
	// previous is the latest item's line, to know one that was written twice.
	previous []byte
	// ownFrom is the ordinal of a sub-agent's first line of its own. Those before
	// it are a copy of its parent's history.
	ownFrom int
}

type codexUsage struct {
	Input      wire.Count `json:"input_tokens"`
	Cached     wire.Count `json:"cached_input_tokens"`
	CacheWrite wire.Count `json:"cache_write_input_tokens"`
	Output     wire.Count `json:"output_tokens"`
	Reasoning  wire.Count `json:"reasoning_output_tokens"`
}

func (u codexUsage) usage() llm.Usage {
	return llm.Usage{
		Input: int(u.Input), Output: int(u.Output),
		CacheRead: int(u.Cached), CacheWrite: int(u.CacheWrite), Reasoning: int(u.Reasoning),
	}
}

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

func (c *codex) add(v scan.Value) error {
	v = v.Open()
	c.line = v.Line
	if c.ownFrom > 0 && v.Has("ordinal") && count(v.Get("ordinal")) < c.ownFrom {
		return nil
	}
	payload := v.Get("payload").Open()
	switch kind := v.Get("type").Text(); {
	case kind == "response_item":
		if v.Has("timestamp") && string(v.Raw) == string(c.previous) {
			return nil
		}
		c.previous = append(c.previous[:0], v.Raw...)
		return c.addItem(payload)
	case kind == "event_msg":
		return c.event(payload)
	case kind == "session_meta":
		c.header(payload)
	case kind == "turn_context":
		c.firstMeta(payload, "model", "effort")
	case kind == "compacted":
		c.compaction()
	case isEarlyCodexHeader(v):
		c.header(v)
	case payload.Raw == nil:
		return c.addItem(v)
	}
	return nil
}

// header reads the first header. A forked session repeats its parent's after it.
func (c *codex) header(v scan.Value) {
	if !c.headed {
		c.headed = true
		c.ownFrom = count(v.Get("subagent_history_start_ordinal"))
		c.system(cmp.Or(v.Get("base_instructions").Get("text").Text(), v.Get("instructions").Text()))
		c.addMeta(v, "base_instructions", "instructions")
	}
}

func (c *codex) event(v scan.Value) error {
	switch v.Get("type").Text() {
	case "task_complete", "turn_aborted":
		c.open = false
	case "token_count":
		var info struct {
			Total codexUsage `json:"total_token_usage"`
			Last  codexUsage `json:"last_token_usage"`
		}
		if err := decode(v.Get("info"), &info); err != nil {
			return err
		}
		if info.Total == (codexUsage{}) || info.Total == c.counted {
			return nil
		}
		c.counted = info.Total
		if c.last >= 0 {
			c.latest().Usage = c.latest().Usage.Add(info.Last.usage())
		}
	}
	return nil
}
