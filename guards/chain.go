package guards

import (
	"fmt"
	"slices"
)

// Chain returns the guards of a resolved policy, with own among them, in the order in
// which they are asked. Guards that the policy turns off are left out.
func Chain(p Policy, own ...Guard) []Guard {
	chain := make([]Guard, 0, 10+len(own))
	links(&p, own, func(enabled bool, more ...Guard) {
		if enabled {
			chain = append(chain, more...)
		}
	})
	return chain
}

// links hands add each guard in turn, and says whether the policy has it on.
func links(p *Policy, own []Guard, add func(enabled bool, more ...Guard)) {
	rules := newRules(p)
	add(true, retry{p})
	add(on(p.Repeat.Enable), repeat{p})
	add(p.LoopEnabled(), loop{policy: p})
	add(true, budget{p})
	add(true, own...)
	add(true, newNudge(p, rules))
	add(p.Workflow.Start != "", phase{p})
	add(on(p.Restart.Enable), restart{policy: p})
	add(len(p.Rules) > 0, rules)
	add(on(p.Compaction.Enable) && p.Compaction.Tokens > 0, compaction{p})
	add(true, approval{rules})
}

// Names returns the names of a user's guards. Each must have a hook, and a name that no
// other guard has, because a record knows a guard by its name alone.
func Names(own ...Guard) ([]string, error) {
	if len(own) == 0 {
		return nil, nil
	}
	taken := []string{"", "machine", "validate"}
	links(&Policy{}, nil, func(_ bool, builtIn ...Guard) {
		for _, g := range builtIn {
			taken = append(taken, g.Name())
		}
	})
	var names []string
	for _, g := range own {
		switch g.(type) {
		case StopGuard, CallGuard, ResultGuard, RequestGuard:
		default:
			return nil, fmt.Errorf("the guard %T has no hook: it needs OnStop, OnCall, OnResult or OnRequest", g)
		}
		if slices.Contains(taken, g.Name()) || slices.Contains(names, g.Name()) {
			return nil, fmt.Errorf("the guard name %q is empty or taken", g.Name())
		}
		names = append(names, g.Name())
	}
	return names, nil
}
