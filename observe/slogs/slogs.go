// Package slogs writes what an agent does to a [slog.Logger]. Lines name tools, edges
// and verdicts, and hold no text of a user, model or tool unless that is asked for.
package slogs

import (
	"context"
	"log/slog"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/environ"
)

// Observer logs requests and calls at debug level, transitions and each run's end
// at info, and verdicts and failures at warn. A verdict that only enters a phase,
// adjusts a request or keeps a guard's state is no sign of trouble, and is at info.
func Observer(logger *slog.Logger) fsm.Observer { return observer{logger: logger}.observe }

// ObserverWithTexts is [Observer] with the causes of verdicts and the messages of
// errors, which may quote prompts, replies, arguments and results.
func ObserverWithTexts(logger *slog.Logger) fsm.Observer {
	return observer{logger: logger, texts: true}.observe
}

type observer struct {
	logger *slog.Logger
	texts  bool
}

// A lineWriter logs one line about the run and step at hand.
type lineWriter func(level slog.Level, message string, attrs ...slog.Attr)

func (l observer) observe(ctx context.Context, o fsm.Observation) {
	line := func(level slog.Level, message string, attrs ...slog.Attr) {
		place := []slog.Attr{slog.String("run", o.Run.RunID), slog.Int("step", o.Step)}
		l.logger.LogAttrs(ctx, level, message, append(place, attrs...)...)
	}
	switch o.Kind {
	case fsm.ObserveEffect:
		if e := o.Effect; e.Kind == fsm.EffectRequest || e.Kind == fsm.EffectSummary {
			line(slog.LevelDebug, string(e.Kind), slog.String("model", o.Run.Models[e.Model].Name))
		} else {
			line(slog.LevelDebug, "call", slog.Int("index", e.Index), slog.String("tool", e.Tool), slog.Bool("rerun", e.Rerun))
		}
	case fsm.ObserveRecord:
		l.logRecord(line, o.Record)
	case fsm.ObserveEnd:
		r := o.Result
		attrs := []slog.Attr{
			slog.String("state", string(r.State)), slog.String("reason", string(r.Reason)), slog.Int("calls", r.Calls),
			slog.Int("input_tokens", r.Usage.Input), slog.Int("output_tokens", r.Usage.Output),
		}
		if o.Err != nil {
			attrs = l.quote(attrs, "error", o.Err.Error())
		}
		line(slog.LevelInfo, "end", attrs...)
	}
}

func (l observer) logRecord(line lineWriter, rec *fsm.Record) {
	switch rec.Kind {
	case fsm.EventError:
		attrs := []slog.Attr{slog.String("class", string(rec.Err.Class)), slog.Int("status", rec.Err.Status)}
		line(slog.LevelWarn, "request failed", l.quote(attrs, "error", rec.Err.Error())...)
	case fsm.EventResult:
		line(slog.LevelDebug, "result", slog.Int("index", rec.Index), slog.Bool("is_error", rec.Result.IsError), slog.Int("bytes", len(rec.Result.Text)))
	}
	for _, v := range rec.Verdicts {
		level := slog.LevelWarn
		if v.Action == guards.Enter || v.Action == guards.Adjust || v.Action == guards.Remember {
			level = slog.LevelInfo
		}
		attrs := []slog.Attr{slog.String("guard", v.Guard), slog.String("action", string(v.Action))}
		if v.Index > 0 {
			attrs = append(attrs, slog.Int("index", v.Index))
		}
		if v.Level > 0 {
			attrs = append(attrs, slog.Int("notice_level", v.Level))
		}
		line(level, "verdict", l.quote(attrs, "cause", v.Cause)...)
	}
	for _, t := range rec.Edges {
		line(slog.LevelInfo, "transition", slog.String("edge", string(t.Edge)), slog.String("from", string(t.From)), slog.String("to", string(t.To)))
	}
}

// quote adds a text to a line's attributes, if texts were asked for.
func (l observer) quote(attrs []slog.Attr, key, text string) []slog.Attr {
	if !l.texts {
		return attrs
	}
	return append(attrs, slog.String(key, environ.Secrets().Hide(text)))
}
