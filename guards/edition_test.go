package guards

import (
	"encoding/json"
	"strings"
	"testing"
)

// firstPolicy is a policy as the first release recorded it, with most texts left out.
const firstPolicy = `{"language":"en","repeated_tool_call_notice":{"enable":true,"threshold":3,"match":"call"},` +
	`"nudge":{"enable":true,"on_finish":true,"max":2,"max_total":10},"loop":{"notice_after":3,"halt_after":5},` +
	`"budget":{"steps":200,"tokens":0,"cost":0,"time":"0s","calls_per_step":64,"depth":3},"retry":{"max":4},` +
	`"compaction":{"enable":true,"tokens":0},"texts":{"language":"en","repeat.1":"Older words."}}`

func readRecorded(t *testing.T, source string) Policy {
	t.Helper()
	var p Policy
	if err := json.Unmarshal([]byte(source), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

func resolved(t *testing.T, layers ...Policy) Policy {
	t.Helper()
	p, _, err := Resolve(layers...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAnOldPolicyGainsNoRuleOrDefault(t *testing.T) {
	old := readRecorded(t, firstPolicy)
	if got := toJSON(t, resolved(t, old)); got != firstPolicy {
		t.Errorf("resolved again, it is %s", got)
	}
	if got := toJSON(t, resolved(t, Policy{}.WithEditionOf(old))); got != firstPolicy {
		t.Errorf("the defaults of its edition are %s", got)
	}
	if p := resolved(t, old, Policy{Language: "ru"}); p.Edition() != firstEdition {
		t.Errorf("another language moved it to edition %d", p.Edition())
	}
}

func TestNewPoliciesHaveTheLatestEdition(t *testing.T) {
	recorded := toJSON(t, resolved(t))
	if !strings.Contains(recorded, `"edition":2`) || readRecorded(t, recorded).Edition() != latestEdition {
		t.Errorf("the default policy is recorded as %s", recorded)
	}
	if p := resolved(t, readRecorded(t, `{"retry":{"max":1}}`)); p.Edition() != latestEdition {
		t.Errorf("JSON that was never resolved has edition %d", p.Edition())
	}
	if got := toJSON(t, resolved(t, readRecorded(t, firstPolicy).WithEditionOf(Policy{}))); got != recorded {
		t.Errorf("brought up to date, the old defaults are %s", got)
	}
}
