// Package examples_test explores each policy file of the examples, in the world beside it.
// The examples that are Go programs explore their agents in their own tests.
package examples_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	_ "github.com/agentfsm/agentfsm/guards/when"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/driver/search"
)

func TestEveryPolicyHoldsInItsWorld(t *testing.T) {
	const depth = 3
	policies, _ := filepath.Glob("*/agentfsm.yaml")
	if len(policies) == 0 {
		t.Fatal("no policy was found")
	}
	for _, path := range policies {
		t.Run(filepath.Dir(path), func(t *testing.T) {
			var c config.Config
			if _, err := c.Load(path); err != nil {
				t.Fatal(err)
			}
			world, err := os.ReadFile(filepath.Join(filepath.Dir(path), "world.yaml"))
			if err != nil {
				t.Fatal(err)
			}
			s, err := search.Load(world, fsm.Config{Policy: c.Policy, System: c.System}, nil)
			if err != nil {
				t.Fatal(err)
			}
			covered, err := s.Run(t.Context(), depth, func(int, int) {})
			if err != nil || covered.Depth < depth {
				t.Error(covered, err)
			}
			for _, outcome := range s.Outcomes() {
				if !outcome.Holds {
					t.Error(outcome)
				}
			}
		})
	}
}
