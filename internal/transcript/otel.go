package transcript

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

// otel reads traces. Each request to a model is a step, and those with one parent
// are a run. The builder takes messages that stand outside any span.
type otel struct {
	*builder
	spans []*span
	byID  map[spanKey]*span
}

// spanKey names a span, a call or a tool within its trace.
type spanKey struct{ trace, name string }

func newOTel(b *builder) reader { return &otel{builder: b, byID: map[spanKey]*span{}} }

func isOTelPiece(v scan.Value, _ string) bool {
	holdsSpan := !spansIn(v, 3, func(scan.Value) bool { return false })
	return holdsSpan || isGenAIMessage(v)
}

func (o *otel) add(v scan.Value) {
	if isGenAIMessage(v) {
		o.genAIMessage(v)
		return
	}
	spansIn(v, 3, func(found scan.Value) bool {
		s := readSpan(found)
		key := spanKey{s.trace, s.id}
		if o.byID[key] == nil || s.id == "" { // exporters send a span again after a fault
			o.byID[key] = s
			o.spans = append(o.spans, s)
		}
		return true
	})
}

// tracedRun is a run in the making.
type tracedRun struct {
	*builder
	parent  string       // the name of its first span's parent
	opening []scan.Value // the messages of its first request
	traces  []string     // of each step
}

func (o *otel) finish() []Run {
	slices.SortStableFunc(o.spans, func(a, b *span) int { return cmp.Compare(a.start, b.start) })
	o.dropNested()
	var traced []*tracedRun
	byParent := map[spanKey]*tracedRun{}
	for _, s := range o.spans {
		if !s.isChat {
			continue
		}
		key := spanKey{s.trace, s.parent}
		run := byParent[key]
		if run == nil {
			run = o.continued(traced, s)
		}
		if run == nil {
			run = o.begin(s)
			traced = append(traced, run)
		}
		byParent[key] = run
		run.step(s)
	}
	tools := newToolSpans(o.spans)
	for _, run := range traced {
		tools.answer(run)
	}
	for _, run := range traced {
		tools.reportUnseen(run)
	}
	return o.builder.finish()
}

// dropNested keeps one of the spans that a library and the clients beneath it wrote for
// the same request: the innermost that has an output. It takes the outermost one's place.
func (o *otel) dropNested() {
	dropped := map[*span]bool{}
	parents := map[*span]string{}
	for _, s := range o.spans {
		for _, outer := range o.sameRequest(s) {
			if s.output.Raw == nil {
				dropped[s] = true
				break
			}
			dropped[outer] = true
			parents[s] = outer.parent
			s.usage = cmp.Or(s.usage, outer.usage)
		}
	}
	for s, parent := range parents {
		s.parent = parent
	}
	for s := range dropped {
		s.isChat = false
	}
}

// sameRequest returns the spans around s that tell of its request, from the inside out.
// Past a span of another kind, such as a sub-agent's, only an equal count of tokens shows that.
func (o *otel) sameRequest(s *span) (outers []*span) {
	const maxDepth = 16 // parents can form a circle
	direct := true
	outer := o.byID[spanKey{s.trace, s.parent}]
	for depth := 0; s.isChat && outer != nil && outer != s && !outer.isTool && depth < maxDepth; depth++ {
		direct = direct && outer.isChat
		if direct || outer.isChat && outer.usage == s.usage && s.usage.Tokens() > 0 {
			outers = append(outers, outer)
		}
		outer = o.byID[spanKey{s.trace, outer.parent}]
	}
	return outers
}

func (o *otel) parentName(s *span) string {
	if parent := o.byID[spanKey{s.trace, s.parent}]; parent != nil {
		return parent.name
	}
	return ""
}

// continued finds the run whose latest call a request answers. Some libraries give
// each request a parent of its own, always of the same name, and some give it none.
func (o *otel) continued(traced []*tracedRun, s *span) *tracedRun {
	for _, run := range slices.Backward(traced[max(0, len(traced)-maxHeldRuns):]) {
		if run.parent != o.parentName(s) || run.last < 0 || len(run.latest().Calls) == 0 {
			continue
		}
		calls := run.latest().Calls
		answers := func(m scan.Value) bool { return calls[0].ID != "" && bytes.Contains(m.Raw, []byte(calls[0].ID)) }
		// Some libraries drop a result's id, or have none. The request still repeats the calls.
		repeats := run.traces[len(run.traces)-1] == s.trace && slices.EqualFunc(calls, s.request.calls, sameCall)
		if repeats || slices.ContainsFunc(s.request.news, answers) {
			return run
		}
	}
	return nil
}

func (o *otel) begin(s *span) *tracedRun {
	run := &tracedRun{builder: o.another(s.line), parent: o.parentName(s), opening: s.request.opening}
	run.textMeta("trace_id", s.trace)
	run.textMeta("parent", run.parent)
	run.textMeta("model", s.model)
	for _, m := range run.opening {
		run.anyMessage(m)
	}
	run.run.System = cmp.Or(run.run.System, s.system)
	return run
}

func (r *tracedRun) step(s *span) {
	r.line = s.line
	news := s.request.news
	if !s.request.repeats {
		// What the first request began with is new only after an answer.
		anew := r.last >= 0 && len(r.latest().Calls) == 0
		news = slices.DeleteFunc(slices.Clone(s.request.opening), func(m scan.Value) bool {
			return !anew && slices.ContainsFunc(r.opening, func(old scan.Value) bool { return bytes.Equal(old.Raw, m.Raw) })
		})
	}
	if s.failed && s.output.Raw == nil {
		r.warn("a request failed and has no reply") // its retry brings the same news
		return
	}
	for _, m := range news {
		r.anyMessage(m)
	}
	r.line = s.line
	r.spanReply(s)
	r.traces = append(r.traces, s.trace)
}

// toolSpans are the runs of tools. They say which calls failed, and hold the
// results that no later request does.
type toolSpans struct {
	waiting map[toolKey][]*span
	// unseen holds a tool's span for each trace in which no reply has had a call.
	unseen map[string]*span
}

// toolKey names the runs for a call or, where they name no call, those of a tool.
type toolKey struct{ trace, call, tool string }

func newToolSpans(spans []*span) toolSpans {
	t := toolSpans{waiting: map[toolKey][]*span{}, unseen: map[string]*span{}}
	for _, s := range spans {
		if !s.isTool {
			continue
		}
		t.unseen[s.trace] = s
		key := toolKey{trace: s.trace, call: s.callID}
		if s.callID == "" {
			key.tool = s.tool
		}
		t.waiting[key] = append(t.waiting[key], s)
	}
	return t
}

func (t toolSpans) answer(run *tracedRun) {
	run.placeLoose()
	step := 0
	for _, turn := range run.run.Turns {
		if turn.Kind != Reply {
			continue
		}
		trace := run.traces[step]
		step++
		for i, call := range turn.Reply.Calls {
			delete(t.unseen, trace)
			key := toolKey{trace: trace, call: call.ID}
			if len(t.waiting[key]) == 0 {
				key = toolKey{trace: trace, tool: call.Name}
			}
			if len(t.waiting[key]) == 0 {
				continue
			}
			s := t.waiting[key][0]
			t.waiting[key] = t.waiting[key][1:]
			result := &turn.Results[i]
			if result.Missing && (s.result.Raw != nil || s.failed) {
				*result = Result{Result: envelope.Unflagged(part.TextOf(s.result))}
			}
			result.IsError = result.IsError || s.failed
		}
	}
}

func (t toolSpans) reportUnseen(run *tracedRun) {
	for _, trace := range run.traces {
		if s := t.unseen[trace]; s != nil {
			delete(t.unseen, trace)
			run.warnAt(s.line, "the tool "+quote(s.tool)+" ran, but no reply in its trace holds a call")
		}
	}
}
