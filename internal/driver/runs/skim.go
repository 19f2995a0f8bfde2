package runs

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// longestPrompt is the most characters of a prompt that a [Run] keeps.
const longestPrompt = 1000

// Temporal's client stores a prompt's attachments as a journal of their own. Its id has
// this suffix, and its one prompt is this text with the id of the run that they are for.
// If they are for a schedule, its meta has that id under this key.
const (
	UploadSuffix   = ".attachments"
	UploadPrompt   = "The attachments of a prompt for "
	UploadSchedule = "schedule"
)

// Skim reads what a [Run] needs of a journal. It decodes no other field and builds
// no machine, which is where the time of a full reading goes. The run has the given id
// unless it names its own. A journal without a record gives nil: its writer has only
// just made it.
func Skim(id string, journal *io.SectionReader) *Run {
	scanner := scan.New(text.NewReader(journal))
	defer scanner.Release()
	run, t := &Run{State: states.Wait}, finding.NewTally()
	err := run.read(scanner, t)
	if _, damaged := errors.AsType[*scan.Damage](err); damaged {
		// The last line may only be unfinished, which a full reading can tell.
		_, err = journalfile.ReadAll(io.NewSectionReader(journal, 0, journal.Size()))
	}
	switch {
	case err != nil:
		run.Status = Unreadable
		run.Problem = err.Error()
	case run.Status == "":
		return nil
	}
	run.ID = cmp.Or(t.Config.RunID, id)
	if strings.HasSuffix(id, UploadSuffix) {
		run.Parent = strings.TrimPrefix(run.Prompt, UploadPrompt)
	}
	return run
}

func (r *Run) read(scanner *scan.Scanner, t *finding.Tally) error {
	for first := true; ; first = false {
		value, err := scanner.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case first:
			if _, err := new(journalfile.Cursor).Parse(value.Raw, nil); err != nil { // the header
				return err
			}
		case r.Status == "" && !value.Has("config"):
			return errors.New("the journal lacks its first record")
		default:
			r.add(value, t)
		}
	}
}

func (r *Run) add(record scan.Value, t *finding.Tally) {
	rec := outline(record)
	spent := t.Add(&rec)
	r.Tokens += spent.Tokens()
	r.Cost += spent.Cost
	for i := range rec.Verdicts {
		if t.Note(&rec.Verdicts[i]) != "" {
			r.Findings++
		}
	}
	if rec.Config != nil {
		r.Parent = rec.Config.Parent
		r.Meta = rec.Config.Meta
		r.Folder = cmp.Or(record.Get("config").Get("host").Get("dir").Text(), r.Meta["cwd"])
	}
	if rec.Kind == fsm.EventPrompt && r.Prompt == "" {
		r.Prompt = strings.Clone(text.Head(record.Get("text").Text(), longestPrompt))
	}
	r.State, r.Reason, r.Phase, r.Steps = t.State, t.Reason, t.Phase, t.Steps
	switch {
	case t.State.Ended():
		r.Status = Ended
	case t.Waits():
		r.Status = Paused
	default:
		r.Status = Stopped
	}
}

// outline returns the parts of a record that a tally reads.
func outline(record scan.Value) (rec fsm.Record) {
	for member := range record.Each {
		switch string(member.Key) {
		case "kind":
			rec.Kind = fsm.EventKind(member.Text())
		case "reason":
			rec.Reason = states.Reason(member.Text())
		case "usage":
			decode(member, &rec.Usage)
		case "reply":
			rec.Reply = &llm.Reply{}
			decode(member.Get("usage"), &rec.Reply.Usage)
		case "error":
			rec.Err = &llm.Error{}
			decode(member.Get("usage"), &rec.Err.Usage)
		case "edges":
			for edge := range member.Each {
				rec.Edges = append(rec.Edges, transitions.Transition{To: states.State(edge.Get("to").Text())})
			}
		case "verdicts":
			for v := range member.Each {
				rec.Verdicts = append(rec.Verdicts, guards.Ruling{Guard: v.Get("guard").Text(), Ignored: v.Has("ignored"), Verdict: guards.Verdict{
					Action: guards.Action(v.Get("action").Text()), Phase: v.Get("phase").Text(), Fallback: v.Has("fallback"),
				}})
			}
		case "config":
			c := &fsm.Config{RunID: member.Get("run_id").Text(), Parent: member.Get("parent").Text()}
			decode(member.Get("guards"), &c.Guards)
			decode(member.Get("meta"), &c.Meta)
			decode(member.Get("models"), &c.Models)
			decode(member.Get("policy").Get("budget").Get("prices"), &c.Policy.Budget.Prices)
			rec.Config = c
		}
	}
	return rec
}

// decode passes over a value of the wrong type. Only a full reading looks for such damage.
func decode[T any](value scan.Value, into *T) {
	if value.Raw != nil {
		_ = json.Unmarshal(value.Raw, into)
	}
}
