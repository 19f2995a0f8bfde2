package runs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/transcript/finding"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// longestPrompt is the most characters of a prompt that a [Run] keeps.
const longestPrompt = 1000

// Temporal's client stores a prompt's attachments as a journal of their own. Its id has
// this suffix, and its one prompt is this text with the id of the run that they are for.
const (
	UploadSuffix = ".attachments"
	UploadPrompt = "The attachments of a prompt for "
)

// Skim reads what a [Run] needs of a journal. It decodes no other field and builds
// no machine, which is where the time of a full reading goes. The run has the given id
// unless it names its own. A journal without a record gives nil: its writer has only
// just made it.
func Skim(id string, journal *io.SectionReader) *Run {
	scanner := scan.New(text.NewReader(journal))
	defer scanner.Release()
	t := tally{Run: Run{ID: id, State: states.Wait}}
	err := t.read(scanner)
	if _, damaged := errors.AsType[*scan.Damage](err); damaged {
		// The last line may only be unfinished, which a full reading can tell.
		_, err = journalfile.ReadAll(io.NewSectionReader(journal, 0, journal.Size()))
	}
	switch {
	case err != nil:
		t.Status = Unreadable
		t.Problem = err.Error()
	case !t.configured:
		return nil
	case t.State.Ended():
		t.Status = Ended
	case t.State == states.TPre || t.entering:
		t.Status = Paused
	default:
		t.Status = Stopped
	}
	if strings.HasSuffix(id, UploadSuffix) {
		t.Parent = strings.TrimPrefix(t.Prompt, UploadPrompt)
	}
	return &t.Run
}

// tally folds a journal's records into its [Run].
type tally struct {
	Run
	configured bool
	entering   bool     // it waits for approval to enter a phase
	own        []string // the names of the user's guards
	halted     bool
	prices     []guards.Price // of the first model, and then of each fallback
	model      int
}

func (t *tally) read(scanner *scan.Scanner) error {
	for first := true; ; first = false {
		value, err := scanner.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !first:
			t.add(value)
		case value.Get("format").Text() != journalfile.Format:
			return errors.New("this is no agentfsm journal")
		case number(value.Get("version")) > fsm.FormatVersion:
			return fmt.Errorf("the journal has format version %s; upgrade agentfsm", value.Get("version").Raw)
		}
	}
}

func (t *tally) add(record scan.Value) {
	switch fsm.EventKind(record.Get("kind").Text()) {
	case fsm.EventConfigure:
		t.configure(record.Get("config"))
	case fsm.EventPrompt:
		t.model = 0
		if t.Prompt == "" {
			t.Prompt = strings.Clone(text.Head(record.Get("text").Text(), longestPrompt))
		}
	case fsm.EventApproval:
		t.entering = false
	case fsm.EventCancel:
		t.entering = false
		t.spend(t.priced(usageIn(record)))
	case fsm.EventSummary:
		t.spend(t.priced(usageIn(record)))
	case fsm.EventError:
		t.spend(t.priced(usageIn(record.Get("error"))))
	case fsm.EventReply:
		t.entering = false
		t.Steps++
		t.spend(t.priced(usageIn(record.Get("reply"))))
		t.spend(usageIn(record)) // that of the checks, which have priced it
	case fsm.EventResult:
		t.spend(usageIn(record)) // that of a tool or a sub-agent, likewise
	}
	for _, verdict := range record.Get("verdicts").Elements() {
		t.note(verdict)
	}
	if edges := record.Get("edges").Elements(); len(edges) > 0 {
		t.State = states.State(edges[len(edges)-1].Get("to").Text())
		t.Reason = states.Reason(record.Get("reason").Text())
	}
}

func (t *tally) configure(config scan.Value) {
	t.ID = cmp.Or(config.Get("run_id").Text(), t.ID)
	t.configured = true
	t.own = nil
	for _, name := range config.Get("guards").Elements() {
		t.own = append(t.own, name.Text())
	}
	t.Parent = config.Get("parent").Text()
	t.Meta = nil
	if meta := config.Get("meta").Raw; meta != nil {
		_ = json.Unmarshal(meta, &t.Meta) // Only a full reading looks for such damage.
	}
	t.Folder = cmp.Or(config.Get("host").Get("dir").Text(), t.Meta["cwd"])
	t.model = 0
	t.prices = nil
	prices := config.Get("policy").Get("budget").Get("prices")
	if prices.Raw == nil {
		return
	}
	for _, model := range config.Get("models").Elements() {
		var price guards.Price
		_ = json.Unmarshal(prices.Get(model.Get("name").Text()).Raw, &price) // a model may have none
		t.prices = append(t.prices, price)
	}
}

// priced gives usage the cost that it has on the model whose turn it is.
func (t *tally) priced(usage llm.Usage) llm.Usage {
	if t.model < len(t.prices) && t.prices[t.model] != (guards.Price{}) {
		usage.Cost = t.prices[t.model].Cost(usage)
	}
	return usage
}

func (t *tally) spend(usage llm.Usage) {
	t.Tokens += usage.Tokens()
	t.Cost += usage.Cost
}

func (t *tally) note(verdict scan.Value) {
	action := guards.Action(verdict.Get("action").Text())
	if finding.Is(verdict.Get("guard").Text(), action, t.own, t.halted) {
		t.Findings++
		t.halted = t.halted || action == guards.Halt
	}
	if phase := verdict.Get("phase").Text(); phase != "" {
		t.entering = action == guards.Ask && !verdict.Has("ignored")
		if !t.entering {
			t.Phase = phase
		}
	}
	if action == guards.Retry && verdict.Has("fallback") {
		t.model++
	}
}

// usageIn returns the usage that a record or a reply holds.
func usageIn(holder scan.Value) (usage llm.Usage) {
	for member := range holder.Get("usage").Each {
		switch string(member.Key) {
		case "input_tokens":
			usage.Input = number(member)
		case "output_tokens":
			usage.Output = number(member)
		case "cache_read_tokens":
			usage.CacheRead = number(member)
		case "cache_write_tokens":
			usage.CacheWrite = number(member)
		case "cost":
			usage.Cost, _ = strconv.ParseFloat(string(member.Raw), 64) // as in number
		}
	}
	return usage
}

// number returns 0 for any other value. Only a full reading looks for such damage.
func number(value scan.Value) int {
	n, _ := strconv.Atoi(string(value.Raw))
	return n
}
