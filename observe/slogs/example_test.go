package slogs_test

import (
	"context"
	"log/slog"
	"os"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/observe/slogs"
)

// Only the second observer's lines quote what the provider said.
func Example() {
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: dropTime}))
	for _, observer := range []fsm.Observer{slogs.Observer(logger), slogs.ObserverWithTexts(logger)} {
		agent, _ := fsm.NewAgent(llmtest.Script(llmtest.Fail(llm.BadSetup, "no such model")), fsm.WithObserver(observer))
		_, _ = agent.Run(context.Background(), "Say hello.", fsm.WithRunID("r1"))
	}
	// Output:
	// level=WARN msg="request failed" run=r1 step=1 class=bad_setup status=0
	// level=WARN msg="request failed" run=r1 step=1 class=bad_setup status=0 error="no such model"
}

func dropTime(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attr
}
