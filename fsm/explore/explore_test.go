package explore_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/explore"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// listener takes down the failures of a test.
type listener struct {
	testing.TB
	said string
}

func (l *listener) Error(args ...any)                 { l.said += fmt.Sprintln(args...) }
func (l *listener) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }
func (l *listener) Fatal(args ...any)                 { l.Error(args...); l.FailNow() }
func (l *listener) Fatalf(format string, args ...any) { l.Fatal(fmt.Sprintf(format, args...)) }
func (l *listener) Logf(string, ...any)               {}
func (l *listener) Failed() bool                      { return l.said != "" }
func (l *listener) FailNow()                          { runtime.Goexit() }

func failures(t *testing.T, guard guards.Guard, w explore.World) string {
	act := func(context.Context, struct{}) (string, error) { panic("no tool may run") }
	agent, err := fsm.NewAgent(llmtest.Script(), fsm.WithGuards(guard), fsm.WithTools(tools.New("pay", "", act), tools.New("look", "", act)))
	if err != nil {
		t.Fatal(err)
	}
	l, done := &listener{TB: t}, make(chan bool)
	go func() {
		defer close(done)
		explore.Test(l, agent, w)
	}()
	<-done
	return l.said
}

// payOnly lets a payment through if allows says so.
func payOnly(allows func(*guards.View) bool) guards.Guard {
	return guards.OnCall("own", func(v *guards.View, c *guards.Call) guards.Verdict {
		if c.Name == "pay" && !allows(v) {
			return guards.Verdict{Action: guards.Deny, Text: "No."}
		}
		return guards.Verdict{}
	})
}

func TestWhatTheKitFinds(t *testing.T) {
	pays := map[string]func(explore.Run) bool{"pay": func(r explore.Run) bool { return r.Call.Tool == "pay" }}
	paysTwice := map[string]func(explore.Run) bool{"twice": func(r explore.Run) bool { return r.Call.Tool == "pay" && len(r.Earlier) > 0 }}
	one, both := map[string]explore.Tool{"pay": {}}, map[string]explore.Tool{"pay": {}, "look": {}}
	once := guards.OnCall("once", func(v *guards.View, _ *guards.Call) guards.Verdict {
		if v.State != "" {
			return guards.Verdict{Action: guards.Deny, Text: "No."}
		}
		return guards.Verdict{State: "paid"}
	})
	for name, c := range map[string]struct {
		guard guards.Guard
		world explore.World
		want  []string
	}{
		"a sound guard": {once, explore.World{Tools: one, Never: paysTwice, Possible: pays}, nil},
		"a guard that forgets at a prompt": {
			payOnly(func(v *guards.View) bool { return len(v.Recent) == 0 && len(v.Step.Calls) == 1 }),
			explore.World{Tools: one, Never: paysTwice}, []string{"never twice: this run with 2 calls", "6. The user says"},
		},
		"a guard that counts steps": {
			payOnly(func(v *guards.View) bool { return v.Totals.Steps == 3 }),
			explore.World{Tools: one, Never: pays, Depth: 1}, []string{"this run with 1 call breaks", "The model answers"},
		},
		"a hole past the depth, shrunk": {
			payOnly(func(v *guards.View) bool { return v.Totals.Calls > 5 }),
			explore.World{Tools: both, Never: pays, Depth: 1}, []string{"never pay: this run with 6 calls"},
		},
		"a possible past the depth": {
			payOnly(func(v *guards.View) bool { return v.Totals.Calls > 5 }), explore.World{Tools: one, Possible: pays, Depth: 1}, nil,
		},
		"a guard that forbids everything": {
			payOnly(func(*guards.View) bool { return false }),
			explore.World{Tools: one, Never: paysTwice, Possible: pays, Depth: 1}, []string{"possible pay: no covered run"},
		},
		"a misspelt tool": {once, explore.World{Tools: map[string]explore.Tool{"pya": {}}}, []string{`no tool "pya"`}},
	} {
		t.Run(name, func(t *testing.T) {
			said := failures(t, c.guard, c.world)
			if c.want == nil && said != "" {
				t.Error(said)
			}
			for _, want := range c.want {
				if !strings.Contains(said, want) {
					t.Errorf("want %q in:\n%s", want, said)
				}
			}
		})
	}
}
