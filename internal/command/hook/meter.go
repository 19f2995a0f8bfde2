package hook

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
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
	// Models are those that have used tokens.
	Models []llm.ModelInfo      `json:"models"`
	Files  map[string]*bookmark `json:"files"`
}

// bookmark says how far a transcript has been counted.
type bookmark struct {
	Offset int64     `json:"offset"`
	Total  llm.Usage `json:"total"`
	Model  string    `json:"model"`
	// A client writes a reply many times, each with the usage so far. These are the
	// latest reply, and what has been counted of it.
	Reply   string    `json:"reply"`
	Counted llm.Usage `json:"counted"`
}

// measure brings the session's count of tokens up to date, if a budget needs it.
func (r *run) measure() {
	budget := &r.config.Policy.Budget
	if budget.Tokens <= 0 && budget.Cost <= 0 {
		return
	}
	paths := []string{r.event.Transcript, r.event.AgentTranscript}
	// Claude Code names a sub-agent's own file only when it stops.
	folder := filepath.Join(strings.TrimSuffix(r.event.Transcript, ".jsonl"), "subagents")
	names, _ := fs.Glob(os.DirFS(folder), "*.jsonl")
	for _, name := range names {
		paths = append(paths, filepath.Join(folder, name))
	}
	for _, path := range paths {
		if err := r.session.Meter.read(path, budget.Prices); err != nil {
			r.report("warning: tokens go uncounted: " + err.Error())
		}
	}
}

// spentBy returns what a sub-agent has spent, or for "" the whole session.
func (m *meter) spentBy(agent string) (spent llm.Usage) {
	for _, path := range slices.Sorted(maps.Keys(m.Files)) {
		if strings.Contains(filepath.Base(path), agent) {
			spent = spent.Add(m.Files[path].Total)
		}
	}
	return spent
}

// unrecordedUsage returns what the agent has spent since its latest reply.
func (r *run) unrecordedUsage() llm.Usage {
	return beyond(r.session.Meter.spentBy(r.event.Agent), r.follower.Machine().Totals().Usage)
}

// budgetIsSpent reports whether that of the session is. The agent's own is then what
// the others have left of it, so that its next step halts the run.
func (r *run) budgetIsSpent() bool {
	b, all := &r.config.Policy.Budget, r.session.Meter.spentBy("")
	others := beyond(all, r.session.Meter.spentBy(r.event.Agent))
	switch {
	case b.Tokens > 0 && all.Tokens() >= b.Tokens:
		b.Tokens = max(b.Tokens-others.Tokens(), 1)
	case b.Cost > 0 && all.Cost >= b.Cost:
		b.Cost = max(b.Cost-others.Cost, 1e-9)
	default:
		return false
	}
	r.recordEnded()
	r.configure()
	return true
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
	mark.Total = mark.Total.Add(gained)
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
