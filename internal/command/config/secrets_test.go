package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/tools/mcp"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
)

func TestAJournalHoldsNoLiteralOfAServer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.yaml")
	const file = `mcpServers:
  a: {command: LIT, cwd: /LIT, args: [-y, LIT], env: {A: "LIT${A}", B: "${B}", C: "${C:-LIT}"}}
  b: {url: "https://LIT.test", headers: {A: "Bearer ${A}", B: LIT}}`
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded := func(sets ...string) (c Config) {
		if _, err := c.Load(path, sets...); err != nil {
			t.Fatal(err)
		}
		return c
	}
	spelt := func(c Config) string { return string(settings.JSON(c, false)) }
	stored := loaded().ForJournal(path, Config{})
	if got := spelt(stored); strings.Contains(got, "LIT") || !strings.Contains(got, `"${B}"`) || !strings.Contains(got, "Bearer ${A}") {
		t.Errorf("the journal holds %s", got)
	}
	if back, err := stored.WithSecrets(path); err != nil || spelt(back) != spelt(loaded()) {
		t.Errorf("it resumes with %s, %v", spelt(back), err)
	}
	if _, err := loaded("mcpServers.a.args=[safe]").ForJournal(path, Config{}).WithSecrets(path); err == nil || !strings.HasPrefix(err.Error(), "mcpServers.a.args may") {
		t.Errorf("arguments that were set over the file's: %v", err)
	}

	older := Config{MCPServers: map[string]Server{"a": {Server: mcp.Server{Command: "npx", Args: []string{"-y", withheld}}}}}
	resumed, err := older.WithSecrets(path)
	again := resumed.ForJournal(path, older).MCPServers["a"]
	if err != nil || resumed.MCPServers["a"].Args[1] != "LIT" || again.Command != "npx" || !slices.Equal(again.Args, []string{withheld}) {
		t.Errorf("an older journal resumes with %s and then holds %v: %v", spelt(resumed), again, err)
	}
}

func TestAKeyNearASafetySettingIsAnError(t *testing.T) {
	for key, refused := range map[string]bool{
		"rulse": true, "Rules": true, "budgets": true, "bugdet": true, "tool": true, "phases": true, "work_flow": true, "file": true,
		"agents.a.policy.rulse": true, "agents.a.policy.budgets": true, "mcpServers.s.disable": true,
		"nudges": false, "lop": false, "$schema": false, "x-anchors": false, "name": false, "version": false, "nudge.maxx": false,
	} {
		warnings, err := new(Config).Load("", key+"=1")
		if refused != (err != nil) || !refused && len(warnings) != 1 {
			t.Errorf("%s: got %v and %q", key, err, warnings)
		}
	}
	if _, _, err := guards.ParsePolicy([]byte("budgets: {steps: 1}")); err == nil || !strings.Contains(err.Error(), "line 1: budgets") {
		t.Errorf("ParsePolicy: %v", err)
	}
	if _, _, err := guards.ParsePolicy([]byte("{model: m, files: {}, http: {}, agents: {}, system: s, preset: p}")); err != nil {
		t.Errorf("ParsePolicy of a whole config: %v", err)
	}
}

func TestSecretsInAModelsURLAndBody(t *testing.T) {
	m := Config{Model: Model{BaseURL: "${BASE}?k=abc", ExtraBody: map[string]json.RawMessage{
		"headers":  json.RawMessage(`{"Authorization": "abc"}`),
		"thinking": json.RawMessage(`{"type":"enabled","budget_tokens":1024}`),
	}}}.WithoutSecrets().Model
	if m.BaseURL != withheld || string(m.ExtraBody["headers"]) != `"(withheld)"` || m.ExtraBody["thinking"][0] != '{' {
		t.Errorf("got %s and %s", m.BaseURL, m.ExtraBody)
	}
}
