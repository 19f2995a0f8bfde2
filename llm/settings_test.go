package llm_test

import (
	"testing"

	"github.com/agentfsm/agentfsm/llm"
)

func TestMinTemperatureOnlyRaisesOneThatIsSet(t *testing.T) {
	least := llm.Settings{MinTemperature: 0.3}
	for set, want := range map[float64]float64{0: 0.3, 1: 1} {
		if got := *least.Or(llm.Settings{Temperature: &set}).Temperature; got != want {
			t.Errorf("%v became %v, want %v", set, got, want)
		}
	}
	if got := least.Or(llm.Settings{}).Temperature; got != nil {
		t.Errorf("the server's default became %v", *got)
	}
}
