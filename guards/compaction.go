package guards

import (
	"fmt"

	"github.com/agentfsm/agentfsm/internal/core/builtin"
	"github.com/agentfsm/agentfsm/llm"
)

// compaction keeps requests under a configured size. A context that a provider
// reports as full is the retry guard's matter. Both choose what goes in this file.
type compaction struct{ *Policy }

func (compaction) Name() string { return "compaction" }

func (g compaction) OnRequest(v *View) Verdict {
	if v.Totals.Context <= g.Compaction.Tokens || v.Summarising {
		return Verdict{}
	}
	verdict, found := g.shortenOld(v)
	if !found {
		return Verdict{}
	}
	verdict.Action = Compact
	verdict.Cause = fmt.Sprintf("%d tokens are past compaction.tokens (%d); %s", v.Totals.Context, g.Compaction.Tokens, verdict.Cause)
	return verdict
}

// shortenOld returns the least harmful way to shorten what the model has read: it can
// get a result again, and an argument has done its work, but a summary loses detail
// for good.
func (p *Policy) shortenOld(v *View) (verdict Verdict, found bool) {
	if verdict, found := p.summarise(v); found && isMostlyProse(v) {
		return verdict, true
	}
	spareNewest := endsUnread(v, v.Bulk) || isFull(v) && len(v.Bulk) > 1
	if keep := halve(v.Bulk, spareNewest); keep > 0 {
		return stubResults(keep), true
	}
	if keep := halve(v.ArgBulk, endsUnread(v, v.ArgBulk)); keep > 0 {
		return stubArguments(keep), true
	}
	return p.summarise(v)
}

// shortenAny does the same for a context that is full. If nothing else is left, the
// newest step goes too.
func (p *Policy) shortenAny(v *View) (verdict Verdict, found bool) {
	if verdict, found := p.shortenOld(v); found {
		return verdict, true
	}
	if keep := halve(v.Bulk, false); keep > 0 {
		return stubResults(keep), true
	}
	keep := halve(v.ArgBulk, false)
	return stubArguments(keep), keep > 0
}

// isMostlyProse reports whether stubs could free less than a quarter of the context, at
// four bytes a token. It would then be full again within a few steps, time after time.
func isMostlyProse(v *View) bool { return total(v.Bulk)+total(v.ArgBulk) < v.Totals.Context }

func total(bulk []Bulk) (bytes int) {
	for _, b := range bulk {
		bytes += b.Bytes
	}
	return bytes
}

// endsUnread reports whether the newest of the bulk is of the step that has just ended.
func endsUnread(v *View, bulk []Bulk) bool {
	// Before a prompt's first step, all that there is belongs to earlier turns.
	if len(bulk) == 0 || isFull(v) && v.Totals.PromptSteps == 0 {
		return false
	}
	return bulk[len(bulk)-1].Step == v.Totals.Steps
}

func isFull(v *View) bool { return v.Step.Err != nil && v.Step.Err.Class == llm.ContextFull }

func stubResults(keep int) Verdict {
	return Verdict{Keep: keep, Cause: fmt.Sprintf("stubbing the long results before step %d", keep)}
}

func stubArguments(keep int) Verdict {
	return Verdict{Keep: keep, Shorten: builtin.ByArguments, Cause: fmt.Sprintf("stubbing the long arguments before step %d", keep)}
}

func (p *Policy) summarise(v *View) (verdict Verdict, found bool) {
	return Verdict{Shorten: builtin.BySummary, Cause: "summarising the oldest turns"}, on(p.Compaction.Summaries) && v.CanSummarise
}

// halve returns the first step to keep so that half of the bulk goes, or 0 if
// none can. Large bites keep compactions rare, and each one voids a prompt cache.
func halve(bulk []Bulk, spareNewest bool) (keep int) {
	all := total(bulk)
	if spareNewest {
		bulk = bulk[:len(bulk)-1]
	}
	freed := 0
	for _, b := range bulk {
		keep = b.Step + 1
		if freed += b.Bytes; 2*freed >= all {
			break
		}
	}
	return keep
}
