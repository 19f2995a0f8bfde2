package progress

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/core/ledger"
	"github.com/agentfsm/agentfsm/llm"
)

// loopRun does the machine's part for the repeat and loop guards.
type loopRun struct {
	guards.View
	repeat  guards.CallGuard
	loop    guards.ResultGuard
	tracker Tracker
	latest  guards.Call
	// others are verdicts of other guards, which every step gets.
	others []guards.Verdict
}

func newLoopRun(t *testing.T, layers ...guards.Policy) *loopRun {
	p, _, err := guards.Resolve(layers...)
	if err != nil {
		t.Fatal(err)
	}
	chain := guards.Chain(p)
	tracker := Tracker{p.Edition(), func(tool string) []string { return p.Tools[tool].IgnoreArgs }}
	return &loopRun{repeat: chain[1].(guards.CallGuard), loop: chain[2].(guards.ResultGuard), tracker: tracker}
}

// got is a call with its result, which is an error if it starts with "!".
func got(name, args, result string) guards.Call {
	text, isError := strings.CutPrefix(result, "!")
	return guards.Call{Name: name, Args: args, Result: llm.Result{Text: text, IsError: isError}, ReadOnly: name == "read", Polling: name == "poll"}
}

// reply returns the loop guard's verdict on a reply with these calls.
func (r *loopRun) reply(calls ...guards.Call) (verdict guards.Verdict) {
	r.Totals.Steps++
	r.Step = guards.Step{Calls: calls, Verdicts: r.others}
	give := func(v guards.Verdict, c *guards.Call) {
		if v.Index = c.Index; v.Action != guards.Allow {
			r.Step.Verdicts = append(r.Step.Verdicts, v)
		}
	}
	var invalid []int
	for i := range calls {
		c := &calls[i]
		c.Index, c.Digest, c.SameCall = i+1, digest.Call(c.Name, c.Args, r.tracker.IgnoreArgs(c.Name)), 1
		if c.Digest == r.latest.Digest {
			c.SameCall += r.latest.SameCall
		}
		r.latest = *c
		give(r.repeat.OnCall(&r.View, c), c)
		if c.Name == "invalid" {
			invalid = append(invalid, c.Index)
		}
	}
	step := r.tracker.Measure(&r.View, invalid)
	for i := range calls {
		verdict = r.loop.OnResult(&r.View, &calls[i])
		give(verdict, &calls[i])
	}
	r.tracker.Remember(&r.View, step)
	return verdict
}

// model gives the calls of its nth reply, from 1.
type model func(n int) []guards.Call

// play returns the replies that get the loop guard's first notice and its halt,
// or 0 for none.
func (r *loopRun) play(replies int, m model) (notice, halt int) {
	for n := 1; n <= replies; n++ {
		switch action := r.reply(m(n)...).Action; {
		case action == guards.Halt:
			return notice, n
		case action == guards.Notice && notice == 0:
			notice = n
		}
	}
	return notice, 0
}

// calling makes one call a reply. In its arguments and result, $n is the reply's
// number, $down falls, $noise jumps about, $word is new, and $pad grows.
func calling(name, args, result string) model {
	return func(n int) []guards.Call {
		word := strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, strconv.Itoa(n))
		fill := strings.NewReplacer("$noise", strconv.Itoa(100+n*n*37%89), "$n", strconv.Itoa(n), "$down", strconv.Itoa(100-n),
			"$word", word, "$pad", strings.Repeat(" ", n))
		return []guards.Call{got(name, fill.Replace(args), fill.Replace(result))}
	}
}

func inTurn(models ...model) model {
	return func(n int) []guards.Call { return models[(n-1)%len(models)](n) }
}

func together(models ...model) model {
	return func(n int) (calls []guards.Call) {
		for _, m := range models {
			calls = append(calls, m(n)...)
		}
		return calls
	}
}

// pages reads the lines of a file that span gives. With a footer it does so as
// read_file does, and without one as sed does.
func pages(footer bool, span func(n int) (from, to int)) model {
	return func(n int) []guards.Call {
		from, to := span(n)
		var page strings.Builder
		for line := from; line <= to; line++ {
			fmt.Fprintf(&page, "row %d\n", line)
		}
		if !footer {
			return []guards.Call{got("shell", fmt.Sprintf(`{"command":"sed -n %d,%dp a"}`, from, to), page.String())}
		}
		fmt.Fprintf(&page, "[Lines %d-%d of 900.]", from, to)
		return []guards.Call{got("read", fmt.Sprintf(`{"path":"a","offset":%d,"limit":%d}`, from-1, to-from+1), page.String())}
	}
}

// wide makes width calls a reply, and begins again after period replies.
func wide(width, period int) model {
	return func(n int) (calls []guards.Call) {
		for i := range width {
			calls = append(calls, got("read", fmt.Sprintf(`{"path":"f%d.%d"}`, n%period, i), "text"))
		}
		return calls
	}
}

var (
	reread   = calling("read", `{"path":"a"}`, "text")
	sleep    = calling("shell", `{"command":"sleep 1"}`, "")
	guess    = calling("edit", `{"old":"$word"}`, "!there is no $word")
	lookUp   = calling("shell", `{"command":"find $word"}`, "!exit code 1")
	inwards  = func(n int) (from, to int) { return n, 100 - n }
	onwards  = func(n int) (from, to int) { return 5 * n, 5*n + 20 }
	creeping = func(n int) (from, to int) { return n, n + 20 }
)

func TestLoopsAreHalted(t *testing.T) {
	for name, c := range map[string]struct {
		model
		notice, halt int
	}{
		"one call, which is the repeat guard's": {reread, 0, 6},
		"two calls in turn":                     {inTurn(reread, sleep), 5, 7},
		"two calls in a reply":                  {together(reread, sleep), 4, 6},
		"a cycle of wide replies":               {wide(60, 3), 6, 8},
		"a cycle of very wide replies":          {wide(300, 2), 5, 7},
		"rising ids":                            {calling("send", `{}`, `{"id":$n,"total":500,"code":200}`), 0, 10},
		"falling ids":                           {calling("send", `{}`, `{"id": $down, "ref": "m-$down"}`), 0, 10},
		"a count with no end":                   {calling("send", `{}`, "attempt $n, status 200"), 0, 10},
		"times that jump about":                 {calling("send", `{}`, "took $noise ms"), 0, 10},
		"falling times":                         {calling("send", `{}`, "took 0.$down s, $downms, at 10:$down"), 0, 10},
		"one error, whatever the arguments":     {calling("shell", `{"command":"$word"}`, "!denied (request $n)"), 13, 15},
		"one bare error":                        {lookUp, 13, 15},
		"one error, with a call made again":     {inTurn(lookUp, lookUp, calling("shell", `{}`, "!exit code 1")), 6, 8},
		"invalid calls":                         {calling("invalid", `{$word`, "!bad $word"), 6, 8},
		"guesses in turn with a reread":         {inTurn(guess, reread), 16, 20},
		"two guesses for each reread":           {inTurn(guess, guess, reread), 24, 30},
		"a guess and a reread in a reply":       {together(guess, reread), 8, 10},
		"spacing":                               {calling("shell", `{"command":"ls$pad-l"}`, "a"), 8, 10},
		"spacing of an error":                   {calling("shell", `{"command":"ls$pad-l"}`, "!no"), 6, 8},
		"spacing of free text":                  {calling("shell", `ls$pad'a'`, "a"), 8, 10},
		"a limit":                               {calling("list", `{"limit":$n}`, "[]"), 8, 10},
		"another bound":                         {calling("list", `{"max_results":$n}`, "[]"), 8, 10},
		"a nested limit":                        {calling("find", `{"q":"a","options":{"limit":$n}}`, "a b"), 8, 10},
		"one error that quotes each call":       {calling("shell", `{"command":"cat x$word"}`, "!cat: x$word: denied"), 13, 15},
		"rereads by sed, after cat": {func(n int) []guards.Call {
			if n == 1 {
				return []guards.Call{got("shell", `{"command":"cat a"}`, pages(false, inwards)(1)[0].Result.Text)}
			}
			return pages(false, creeping)(n)
		}, 9, 11},
		"a timeout":                          {calling("shell", `{"command":"ls","timeout":$n}`, "a b"), 8, 10},
		"a number of a tool that only reads": {calling("read", `{"depth":$n,"path":"a"}`, "x"), 8, 10},
		"rereads by offset":                  {pages(true, inwards), 8, 10},
		"rereads by sed":                     {pages(false, inwards), 8, 10},
	} {
		if notice, halt := newLoopRun(t).play(60, c.model); notice != c.notice || halt != c.halt {
			t.Errorf("%s: notice at %d and halt at %d, want %d and %d", name, notice, halt, c.notice, c.halt)
		}
	}
}

func TestWorkIsLeftAlone(t *testing.T) {
	polled := func(status string) model { return inTurn(calling("shell", `{"command":"status"}`, status), sleep) }
	bumpy := func(n int) []guards.Call {
		return []guards.Call{got("fix", `{}`, fmt.Sprintf("!%d errors", 200-2*n+5*(n%6/5)))}
	}
	shrinking := func(n int) []guards.Call {
		return pages(false, func(int) (int, int) { return n, 100 })(n)
	}
	for name, m := range map[string]model{
		"digits inside a string":        calling("shell", `{"command":"rm f$n"}`, "It is gone.\nAll is well.\nGoodbye."),
		"ids":                           calling("close", `{"repo":"a","issue_id":$n}`, "It is closed."),
		"numbers alone":                 calling("click", `{"x":$n,"y":7}`, "You have clicked."),
		"numbers in a list":             calling("mouse", `{"do":"click","at":[$n,7]}`, "You have clicked."),
		"numbers that get only a word":  calling("drop", `{"table":"a","row":$n}`, "ok"),
		"paging":                        pages(true, onwards),
		"paging by sed":                 pages(false, onwards),
		"one new line a page":           pages(true, creeping),
		"one new line a page, by sed":   pages(false, creeping),
		"a list that shrinks":           func(n int) []guards.Call { return []guards.Call{got("ls", `{}`, shrinking(n)[0].Result.Text)} },
		"edits and one failing test":    inTurn(calling("edit", `{"new":"$word"}`, "ok"), calling("test", `{}`, "!1 failed"), reread),
		"errors that differ":            calling("shell", `{"command":"make $word"}`, "!no rule for lib$word"),
		"things that are numbered":      calling("close", `{"repo":"a","issue_number":$n}`, "It is closed."),
		"nested numbers":                calling("mouse", `{"do":"click","at":{"x":$n}}`, "You have clicked."),
		"a total in Chinese":            polled("已完成$n个，共70个"),
		"a polling tool":                inTurn(reread, sleep, calling("poll", `{}`, "running")),
		"fixes, and a count that falls": calling("shell", `{"command":"fix $word"}`, "!Found $down errors."),
		"a count that mostly falls":     bumpy,
		"a count that falls":            polled("$down left, after $n s"),
		"n of m":                        polled("built $n of 1,200"),
		"n things out of m":             polled("$n files out of 70"),
		"n of m in Russian":             polled("собрано $n из 70"),
		"n/m":                           polled("已完成$n/70"),
		"n/m with units":                polled("$n.5MB / 70MB"),
		"a percentage":                  polled("$n.5% done"),
		"a total":                       polled(`{"total":70,"done":$n}`),
	} {
		if notice, halt := newLoopRun(t).play(60, m); notice != 0 || halt != 0 {
			t.Errorf("%s: notice at %d and halt at %d", name, notice, halt)
		}
	}
}

func TestADozenLookUpsMaySayNo(t *testing.T) {
	for _, m := range []model{
		lookUp,
		calling("find", `{"name":"$word"}`, "!未找到结果"),
		calling("read", `{"path":"01-$n.log"}`, "!01-$n.log does not exist"),
		calling("read", `{"city":"Oslo","year":$n}`, "!no data"),
	} {
		if notice, halt := newLoopRun(t).play(12, m); notice != 0 || halt != 0 {
			t.Errorf("%+v: notice at %d and halt at %d", m(1), notice, halt)
		}
	}
}

func TestIgnoredArgumentsDoNotHideALoop(t *testing.T) {
	r := newLoopRun(t, guards.Policy{Tools: map[string]guards.ToolPolicy{"read": {IgnoreArgs: []string{"why"}}}})
	if _, halt := r.play(20, calling("read", `{"path":"a","limit":$n,"why":"$word"}`, "text")); halt != 10 {
		t.Errorf("halt at %d", halt)
	}
}

// The first repeat ends the grace for look-ups, so the strikes jump past the limit.
func TestAHaltOnlyFollowsANotice(t *testing.T) {
	for name, others := range map[string][]guards.Verdict{
		"alone":                         nil,
		"with another guard's notices":  {{Index: 1, Action: guards.Notice, Text: ledger.NoticeMark + "Hello."}},
		"with its stern notices":        {{Index: 1, Action: guards.Notice, Level: 2, Text: "Hello."}},
		"with a guard of the same name": {{Guard: "loop", Index: 1, Action: guards.Notice, Text: "Hello."}},
	} {
		r := newLoopRun(t)
		r.others = others
		r.play(10, lookUp)
		if first, second := r.reply(lookUp(1)...), r.reply(lookUp(2)...); first.Action != guards.Notice || second.Action != guards.Halt {
			t.Errorf("%s: got %q and then %q", name, first.Action, second.Action)
		}
	}
}

func TestAMissingResultIsNoEvidence(t *testing.T) {
	r := newLoopRun(t)
	r.play(6, inTurn(reread, sleep))
	lost := reread(0)
	lost[0].Missing = true
	if v := r.reply(append(lost, sleep(0)...)...); v.Action != guards.Allow {
		t.Errorf("with a result missing: %+v", v)
	}
	if v := r.reply(reread(0)...); v.Action != guards.Halt {
		t.Errorf("after it: %+v", v)
	}
}

func TestCompactionForgetsOnce(t *testing.T) {
	threeFiles := inTurn(reread, calling("read", `{"path":"b"}`, "more"), calling("read", `{"path":"c"}`, "yet more"))
	for name, c := range map[string]struct {
		model
		visible, halt int // the steps that each compaction leaves, and the halted reply
	}{
		"three files where two fit": {threeFiles, 1, 15},
		"a file that never fits":    {reread, 0, 11},
	} {
		r := newLoopRun(t)
		_, halt := r.play(60, func(n int) []guards.Call {
			r.tracker.Forget(&r.View, n-c.visible)
			r.latest = guards.Call{}
			return c.model(n)
		})
		if halt != c.halt {
			t.Errorf("%s: halt at %d, want %d", name, halt, c.halt)
		}
	}
	r := newLoopRun(t)
	r.play(2, wide(1, 1))
	r.tracker.Forget(&r.View, 3)
	if r.play(1, wide(1, 1)); r.Recent[0].Traces.Repeats {
		t.Error("the first fetch of what was stubbed is a repeat")
	}
}

func TestTheLoopGuardsMemoryIsBounded(t *testing.T) {
	r := newLoopRun(t)
	if r.play(100, calling("read", `{"path":"$word"}`, "text")); len(r.Recent) != recentCalls {
		t.Errorf("%d calls are remembered", len(r.Recent))
	}
	if r.play(20, wide(100, 20)); len(r.Recent) != mostRecentCalls {
		t.Errorf("%d calls of wide replies are remembered", len(r.Recent))
	}
	if r.tracker.Forget(&r.View, 1000); len(r.Ledger.Loop.Stubbed) != mostStubbed {
		t.Errorf("%d stubbed calls are remembered", len(r.Ledger.Loop.Stubbed))
	}
}

func TestTheFirstEditionKeepsItsLoopRules(t *testing.T) {
	var first guards.Policy
	if err := json.Unmarshal([]byte(`{"texts":{"language":"en"}}`), &first); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		model
		halt int
	}{
		"two calls in turn":   {inTurn(reread, sleep), 7},
		"one error":           {calling("shell", `{"command":"$word"}`, "!Error: file not found"), 8},
		"an exit code":        {lookUp, 0},
		"no matches":          {calling("shell", `{"command":"$word"}`, "!No matches found."), 0},
		"a count that falls":  {calling("test", `{}`, "$down left"), 10},
		"guesses and rereads": {inTurn(guess, reread), 0},
		"a limit":             {calling("list", `{"limit":$n}`, "[]"), 0},
		"rereads":             {pages(true, inwards), 0},
		"wide replies":        {wide(60, 3), 0},
	} {
		if _, halt := newLoopRun(t, first).play(30, c.model); halt != c.halt {
			t.Errorf("%s: halt at %d, want %d", name, halt, c.halt)
		}
	}
}

func FuzzTracker(f *testing.F) {
	f.Add(`{"path":"a","limit":1}`, "3 of 12\n99999999999999999999999 left\n1,2.5% of total: 7")
	f.Add(`{"a":`, "!id=1")
	f.Fuzz(func(t *testing.T, args, result string) {
		r := newLoopRun(t)
		_, halt := r.play(12, func(n int) []guards.Call { return []guards.Call{got("read", args, fmt.Sprintf("%s\nm-%d", result, n))} })
		if halt == 0 {
			t.Error("a call that gets nothing new but an id is not halted")
		}
	})
}
