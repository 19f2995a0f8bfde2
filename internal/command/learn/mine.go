package learn

import (
	"cmp"
	"slices"
)

// What a rule needs. Support is counted in prompts, so that one task run many times proves little.
const (
	mostRules = 20
	// With outcomes, a rule must apply to the good runs of some prompts, and flag the
	// failed runs of others that no earlier rule flags.
	leastGood, leastFailed = 5, 3
	// Failed runs must break it more often than good ones, by so many standard errors.
	leastContrast = 1.5
	// A rule is worth the share of the failed runs that it adds, less so many times that
	// of the good. Those that are worth little seldom hold on other prompts.
	price, leastWorth = 10, 0.015
	// All rules together flag at most this share of the good runs.
	mostDisturbed = 0.01
	// Without outcomes, a rule must apply to more prompts, and nearly all must keep it.
	leastUsual, mostUnusual = 10, 0.1
)

type promptSet map[uint64]bool

func promptsOf(runs []*trace) int {
	prompts := promptSet{}
	for _, t := range runs {
		prompts[t.prompt] = true
	}
	return len(prompts)
}

// record is how some runs stand to a candidate.
type record struct{ applies, breaks []*trace }

func recordOf(c *candidate, runs map[scope][]*trace) (r record) {
	for _, t := range runs[scope{tool: c.tool}] {
		broken := c.brokenAt(t) != nil
		if broken || len(t.moments[c.scope]) > 0 {
			r.applies = append(r.applies, t)
		}
		if broken {
			r.breaks = append(r.breaks, t)
		}
	}
	return r
}

func (r record) rate() float64 { return share(len(r.breaks), len(r.applies)) }

func share(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

// evidence is a candidate with its record. Without outcomes, all runs count as good.
type evidence struct {
	candidate
	good, failed record
}

// weigh returns the candidates that the good runs suggest, in a fixed order.
func weigh(good, failed []*trace) []*evidence {
	goodIn, failedIn := byScope(good), byScope(failed)
	proposed := map[candidate]int{}
	for _, t := range good {
		for c := range t.kept {
			proposed[c]++
		}
	}
	for s, runs := range goodIn {
		if choices := choicesOf(s, runs); choices != "" {
			proposed[candidate{kind: oneOf, scope: s, choices: choices}] = len(runs)
		}
	}
	var all []*evidence
	for c, runs := range proposed {
		if runs < leastGood {
			continue
		}
		if r := recordOf(&c, goodIn); r.rate() <= mostUnusual {
			all = append(all, &evidence{c, r, recordOf(&c, failedIn)})
		}
	}
	slices.SortFunc(all, func(a, b *evidence) int {
		return cmp.Or(slices.Index(kinds, a.kind)-slices.Index(kinds, b.kind),
			slices.Compare([]string{a.tool, a.arg, a.other, a.cause}, []string{b.tool, b.arg, b.other, b.cause}))
	})
	return all
}

func byScope(runs []*trace) map[scope][]*trace {
	in := map[scope][]*trace{}
	for _, t := range runs {
		for s := range t.moments {
			in[s] = append(in[s], t)
		}
	}
	return in
}

// contrasts reports whether failed runs break e clearly more often than good ones.
func (e *evidence) contrasts() bool {
	good, failed := float64(promptsOf(e.good.applies)), float64(promptsOf(e.failed.applies))
	gap := e.failed.rate() - e.good.rate()
	pooled := (e.failed.rate()*failed + e.good.rate()*good) / (failed + good)
	return good >= leastGood && gap > 0 && gap*gap >= leastContrast*leastContrast*pooled*(1-pooled)*(1/good+1/failed)
}

// runSet holds the runs that the rules so far flag.
type runSet map[*trace]bool

func (s runSet) lacking(runs []*trace) []*trace {
	return slices.DeleteFunc(slices.Clone(runs), func(t *trace) bool { return s[t] })
}

// choose takes the rule that is worth most, again and again, while any is worth something.
func choose(all []*evidence, worth func(e *evidence, flagged runSet, chosen []*evidence) float64) (chosen []*evidence) {
	flagged := runSet{}
	for len(chosen) < mostRules {
		var best *evidence
		most := 0.0
		for _, e := range all {
			if w := worth(e, flagged, chosen); w > most {
				best, most = e, w
			}
		}
		if best == nil {
			break
		}
		chosen = append(chosen, best)
		for _, t := range slices.Concat(best.good.breaks, best.failed.breaks) {
			flagged[t] = true
		}
	}
	return chosen
}

// tellApart returns the rules that good runs keep and failed runs break.
func tellApart(good, failed []*trace) []*evidence {
	all := slices.DeleteFunc(weigh(good, failed), func(e *evidence) bool { return !e.contrasts() })
	return choose(all, func(e *evidence, flagged runSet, _ []*evidence) float64 {
		caught, disturbed := flagged.lacking(e.failed.breaks), len(flagged.lacking(e.good.breaks))
		if promptsOf(caught) < leastFailed {
			return 0
		}
		if disturbed > 0 && share(len(good)-len(flagged.lacking(good))+disturbed, len(good)) > mostDisturbed {
			return 0
		}
		return share(len(caught), len(failed)) - price*share(disturbed, len(good)) - leastWorth
	})
}

// usual returns what nearly all runs do. The rules that some run breaks come first, since
// those would act. A tool gets one rule of a kind, unless another flags further runs.
func usual(runs []*trace) []*evidence {
	all := slices.DeleteFunc(weigh(runs, nil), func(e *evidence) bool {
		prompts := promptsOf(e.good.applies)
		return e.kind.needsOutcomes || prompts < leastUsual || share(promptsOf(e.good.breaks), prompts) > mostUnusual
	})
	support := map[*evidence]float64{}
	for _, e := range all {
		support[e] = share(promptsOf(e.good.applies)-promptsOf(e.good.breaks), len(runs))
	}
	return choose(all, func(e *evidence, flagged runSet, chosen []*evidence) float64 {
		if len(flagged.lacking(e.good.breaks)) > 0 {
			return 1 + support[e]
		}
		if slices.ContainsFunc(chosen, func(other *evidence) bool { return other.kind == e.kind && other.tool == e.tool }) {
			return 0
		}
		return support[e]
	})
}
