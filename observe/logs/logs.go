// Package logs writes what an agent does to a zerolog logger, in the lines of the
// package slogs. They hold no text of a user, model or tool unless that is asked for.
package logs

import (
	"context"
	"log/slog"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/observe/slogs"
)

// Observer is [slogs.Observer] for zerolog.
func Observer(logger zerolog.Logger) fsm.Observer { return slogs.Observer(asSlog(logger)) }

// ObserverWithTexts is [slogs.ObserverWithTexts] for zerolog.
func ObserverWithTexts(logger zerolog.Logger) fsm.Observer {
	return slogs.ObserverWithTexts(asSlog(logger))
}

func asSlog(logger zerolog.Logger) *slog.Logger {
	return slog.New(timeless{zerolog.NewSlogHandler(logger)})
}

// timeless leaves it to the zerolog logger whether a line has a time.
type timeless struct{ slog.Handler }

func (h timeless) Handle(ctx context.Context, line slog.Record) error {
	line.Time = time.Time{}
	return h.Handler.Handle(ctx, line)
}
