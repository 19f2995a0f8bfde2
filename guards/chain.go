package guards

// Chain returns the guards of a resolved policy, with own among them, in the order in
// which they are asked. Guards that the policy turns off are left out.
func Chain(policy Policy, own ...Guard) []Guard {
	chain := make([]Guard, 0, 10+len(own))
	add := func(enabled bool, more ...Guard) {
		if enabled {
			chain = append(chain, more...)
		}
	}
	p := &policy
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
	return chain
}
