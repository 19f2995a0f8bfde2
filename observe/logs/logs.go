// Package logs writes what an agent does to a zerolog logger. Lines name tools,
// edges and verdicts, and hold no text of a user, model or tool unless that is asked for.
package logs

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/environ"
)

// Observer logs requests and calls at debug level, transitions and each run's end
// at info, and verdicts and failures at warn. A verdict that only enters a phase,
// adjusts a request or keeps a guard's state is no sign of trouble, and is at info.
func Observer(logger zerolog.Logger) fsm.Observer {
	return observer(logger, func(e *zerolog.Event, _, _ string) *zerolog.Event { return e })
}

// ObserverWithTexts is [Observer] with the causes of verdicts and the messages of
// errors, which may quote prompts, replies, arguments and results.
func ObserverWithTexts(logger zerolog.Logger) fsm.Observer {
	return observer(logger, func(e *zerolog.Event, key, text string) *zerolog.Event {
		return e.Str(key, environ.Secrets().Hide(text))
	})
}

// A quoter adds a text to a line, or leaves it out.
type quoter func(e *zerolog.Event, key, text string) *zerolog.Event

func observer(logger zerolog.Logger, quote quoter) fsm.Observer {
	return func(ctx context.Context, o fsm.Observation) {
		line := func(level zerolog.Level) *zerolog.Event {
			return logger.WithLevel(level).Ctx(ctx).Str("run", o.Run.RunID).Int("step", o.Step)
		}
		switch o.Kind {
		case fsm.ObserveEffect:
			if e := o.Effect; e.Kind == fsm.EffectRequest || e.Kind == fsm.EffectSummary {
				line(zerolog.DebugLevel).Str("model", o.Run.Models[e.Model].Name).Msg(string(e.Kind))
			} else {
				line(zerolog.DebugLevel).Int("index", e.Index).Str("tool", e.Tool).Bool("rerun", e.Rerun).Msg("call")
			}
		case fsm.ObserveRecord:
			logRecord(line, quote, o.Record)
		case fsm.ObserveEnd:
			r := o.Result
			e := line(zerolog.InfoLevel).Str("state", string(r.State)).Str("reason", string(r.Reason)).Int("calls", r.Calls).
				Int("input_tokens", r.Usage.Input).Int("output_tokens", r.Usage.Output)
			if o.Err != nil {
				quote(e, zerolog.ErrorFieldName, o.Err.Error())
			}
			e.Msg("end")
		}
	}
}

func logRecord(line func(zerolog.Level) *zerolog.Event, quote quoter, rec *fsm.Record) {
	switch rec.Kind {
	case fsm.EventError:
		e := line(zerolog.WarnLevel).Str("class", string(rec.Err.Class)).Int("status", rec.Err.Status)
		quote(e, zerolog.ErrorFieldName, rec.Err.Error()).Msg("request failed")
	case fsm.EventResult:
		line(zerolog.DebugLevel).Int("index", rec.Index).Bool("is_error", rec.Result.IsError).Int("bytes", len(rec.Result.Text)).Msg("result")
	}
	for _, v := range rec.Verdicts {
		level := zerolog.WarnLevel
		if v.Action == guards.Enter || v.Action == guards.Adjust || v.Action == guards.Remember {
			level = zerolog.InfoLevel
		}
		e := line(level).Str("guard", v.Guard).Str("action", string(v.Action))
		if v.Index > 0 {
			e.Int("index", v.Index)
		}
		if v.Level > 0 {
			e.Int("notice_level", v.Level)
		}
		quote(e, "cause", v.Cause).Msg("verdict")
	}
	for _, t := range rec.Edges {
		line(zerolog.InfoLevel).Str("edge", string(t.Edge)).Str("from", string(t.From)).Str("to", string(t.To)).Msg("transition")
	}
}
