package hook

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/llm"
)

// meter counts the tokens of a session from the client's transcripts, since no event
// holds them. It reads each line once.
type meter struct {
	Total llm.Usage `json:"total"`
	// Models are those that have used tokens.
	Models []llm.ModelInfo      `json:"models"`
	Files  map[string]*bookmark `json:"files"`
}

// bookmark says how far a transcript has been counted.
type bookmark struct {
	Offset int64  `json:"offset"`
	Model  string `json:"model"`
	// A client writes a reply many times, each with the usage so far. These are the
	// latest reply, and what has been counted of it.
	Reply   string    `json:"reply"`
	Counted llm.Usage `json:"counted"`
}

// transcripts returns the files in which the event's agent has its replies.
func (ev *event) transcripts() []string {
	if ev.Agent == "" || strings.Contains(filepath.Base(ev.Transcript), ev.Agent) {
		return []string{ev.Transcript}
	}
	// Claude Code names a sub-agent's own file only when it stops.
	own := filepath.Join(strings.TrimSuffix(ev.Transcript, ".jsonl"), "subagents", "agent-"+filepath.Base(ev.Agent)+".jsonl")
	return []string{ev.Transcript, cmp.Or(ev.AgentTranscript, own)}
}

// read counts the lines that a transcript has gained. One that does not exist has none yet.
func (m *meter) read(path string, prices map[string]guards.Price) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if m.Files == nil {
		m.Files = map[string]*bookmark{}
	}
	mark := cmp.Or(m.Files[path], new(bookmark))
	m.Files[path] = mark
	// What was counted stays spent, even if the file has been cut short.
	mark.Offset = min(mark.Offset, info.Size())
	lines := bufio.NewReader(io.NewSectionReader(file, mark.Offset, info.Size()-mark.Offset))
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err != nil && !json.Valid(line) {
			return nil // The rest of the line is yet to be written.
		}
		mark.Offset += int64(len(line))
		m.count(mark, line, prices)
	}
}

func (m *meter) count(mark *bookmark, line []byte, prices map[string]guards.Price) {
	reply, model, usage := transcript.UsageOf(text.Decode(line))
	mark.Model = cmp.Or(model, mark.Model)
	if usage.Tokens() == 0 {
		return
	}
	if reply == "" || reply != mark.Reply {
		mark.Counted = llm.Usage{}
	}
	gained := beyond(usage, mark.Counted)
	mark.Reply = reply
	mark.Counted = mark.Counted.Add(gained)
	gained.Cost = prices[mark.Model].Cost(gained)
	m.Total = m.Total.Add(gained)
	if info := (llm.ModelInfo{Name: mark.Model}); !slices.Contains(m.Models, info) {
		m.Models = append(m.Models, info)
	}
}

// beyond returns what total has more than part.
func beyond(total, part llm.Usage) llm.Usage {
	return llm.Usage{
		Input: max(total.Input-part.Input, 0), Output: max(total.Output-part.Output, 0), Cost: max(total.Cost-part.Cost, 0),
		CacheRead: max(total.CacheRead-part.CacheRead, 0), CacheWrite: max(total.CacheWrite-part.CacheWrite, 0),
	}
}
