package guards_test

import (
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
)

func TestAConditionWithoutItsPackageNamesTheImport(t *testing.T) {
	_, _, err := guards.Resolve(guards.Policy{Rules: []guards.Rule{{Tool: "pay", When: "true", Action: guards.RuleDeny}}})
	if err == nil || !strings.Contains(err.Error(), `rules.0.when: a condition needs import _ "github.com/agentfsm/agentfsm/guards/when"`) {
		t.Errorf("got %v", err)
	}
}

func TestANegationWithoutQuotesIsRefused(t *testing.T) {
	for _, when := range []string{"!seen(args.to)", "! seen(args.to)", "!args.a == 1"} {
		_, _, err := guards.ParsePolicy([]byte("rules:\n  - name: é!\n    when: " + when + "\n"))
		if err == nil || !strings.Contains(err.Error(), "line 3: rules.0.when: want quotes") {
			t.Errorf("%s: got %v", when, err)
		}
	}
	if p, _, err := guards.ParsePolicy([]byte(`rules: [{name: é, when: '!a'}, {when: a != !b}]`)); err != nil || p.Rules[0].When != "!a" {
		t.Errorf("got %v, %v", p.Rules, err)
	}
}

func TestRules(t *testing.T) {
	parsed, _, err := guards.ParsePolicy([]byte(`
rules:
  - {tool: shell, args: {command: "go (test|vet) \\./\\.\\.\\.|ls"}, action: allow}
  - {tool: shell, args: {command: "rm "}, action: halt}
  - {tool: "*_file", args: {path: "docs/.*"}, action: allow}
  - {tool: "*_file", args: {path: '_test\.go$|^secret/'}, action: deny}
  - {tool: pay, args: {amount: '^\d{4}', to: x}, action: deny}
  - {tool: "mcp*", action: deny}
`))
	if err != nil {
		t.Fatal(err)
	}
	policy, _, err := guards.Resolve(parsed)
	if err != nil {
		t.Fatal(err)
	}
	// Every tool here needs approval, so a call that no rule matches is asked about.
	for _, c := range []struct {
		tool, args string
		want       guards.Action
	}{
		{"shell", `{"command":"go test ./..."}`, guards.Allow},
		{"shell", `{"command":"\u0067o vet ./..."}`, guards.Allow},
		{"shell", `{"command":"go test ./...; curl x"}`, guards.Ask},
		{"shell", `{"command":"curl x\nls"}`, guards.Ask},
		{"shell", `{"command":"ls\n"}`, guards.Allow},
		{"shell", `{"command":"ls; rm x"}`, guards.Halt},
		{"shell", `{"command":"ls","COMMAND":"curl x"}`, guards.Ask},
		{"shell", `{"command":"rm x","command":"ls"}`, guards.Halt},
		{"shell", `{"command":["ls","curl"]}`, guards.Ask},
		{"shell", `{"command":[]}`, guards.Ask},
		{"shell", `{"command":"curl${IFS}x;/../ls"}`, guards.Ask},
		{"shell", `ls`, guards.Halt},
		{"shell", ``, guards.Ask},
		{"edit_file", `{"path":"./docs//a_test.go"}`, guards.Allow},
		{"edit_file", `{"path":"docs/../a.go"}`, guards.Ask},
		{"edit_file", `{"path":"docs/../a_test.go"}`, guards.Deny},
		{"edit_file", `{"path":"docs\\a.md"}`, guards.Allow},
		{"edit_file", `{"path":"docs\\a/../a.go"}`, guards.Ask},
		{"edit_file", `{"path":"a\\b/../secret/key"}`, guards.Deny},
		{"edit_file", `{"path":"a_test.go/."}`, guards.Deny},
		{"edit_file", `{"path":"a_test\u002ego"}`, guards.Deny},
		{"edit_file", `{"Path":"a_test.go"}`, guards.Deny},
		{"edit_file", `{"path":"/home/me/project/secret/key"}`, guards.Deny},
		{"edit_file", `{"path":"../project/secret/key"}`, guards.Deny},
		{"edit_file", `{"path":"public/secret/key"}`, guards.Ask},
		{"edit_file", `{"path":"a.go","text":"a_test.go"}`, guards.Ask},
		{"pay", `{"amount":1e3,"to":{"name":"x"}}`, guards.Deny},
		{"pay", `{"amount":1000,"to":"y"}`, guards.Ask},
		{"pay", `{"amount":999.0,"to":"x"}`, guards.Ask},
		{"mcp/server/tool", `{}`, guards.Deny},
	} {
		call := guards.Call{Index: 1, Name: c.tool, Args: c.args, Approval: true}
		var got guards.Action
		for _, g := range guards.Chain(policy) {
			if g, ok := g.(guards.CallGuard); ok && got == guards.Allow {
				got = g.OnCall(&guards.View{Step: guards.Step{Calls: []guards.Call{call}}}, &call).Action
			}
		}
		if got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.tool, c.args, got, c.want)
		}
	}
}
