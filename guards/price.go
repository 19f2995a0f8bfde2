package guards

import (
	"cmp"

	"github.com/agentfsm/agentfsm/llm"
)

// Cost returns what the tokens of u cost at these prices.
func (p Price) Cost(u llm.Usage) float64 {
	// Each conversion rounds, which keeps a compiler from fusing the operations
	// on some processors and not on others.
	return (float64(float64(max(u.Input-u.CacheRead-u.CacheWrite, 0))*p.Input) +
		float64(float64(u.CacheRead)*cmp.Or(p.CacheRead, p.Input)) +
		float64(float64(u.CacheWrite)*cmp.Or(p.CacheWrite, p.Input)) +
		float64(float64(u.Output)*p.Output)) / 1e6
}
