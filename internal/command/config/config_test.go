package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/agentfsm/agentfsm/internal/base/schema"
	"github.com/agentfsm/agentfsm/internal/base/settings"
)

func TestEveryKeyIsLabelledInEveryLanguage(t *testing.T) {
	var walk func(path string, s *jsonschema.Schema, texts map[string]string)
	walk = func(path string, s *jsonschema.Schema, texts map[string]string) {
		for _, below := range []*jsonschema.Schema{s.Items, s.AdditionalProperties} {
			if below != nil {
				walk(path, below, texts)
			}
		}
		for key, property := range s.Properties.FromOldest() {
			if property.Title == "" || property.Description == "" || property.Description == texts[path+key] {
				t.Errorf("%s has no text of its own", path+key)
			}
			texts[path+key] = property.Description
			walk(path+key+".", property, texts)
		}
	}
	texts := map[string]string{}
	for _, language := range Languages {
		walk("", Schema(language), texts)
	}
}

func TestSchemaFitsTheReader(t *testing.T) {
	raw, _ := json.Marshal(Schema("en"))
	validator, err := schema.Compile(raw)
	if err != nil {
		t.Fatal(err)
	}
	for doc, valid := range map[string]bool{
		string(settings.JSON(Defaults(), true)):                                             true,
		`{"model":"openai:a","fallbacks":["anthropic:b",{"name":"openai:c"}]}`:              true,
		`{"agents":{"a":{"model":"openai:a","policy":{"budget":{"time":0}}}}}`:              true,
		`{"provider_settings":{"repeated_tool_call_notice":{"enable":true,"threshold":5}}}`: true,
		`{"repeated_tool_call_notice":{"threshold":0}}`:                                     false,
		`{"files":{"writable":"all"}}`:                                                      false,
	} {
		path := write(t, doc)
		warnings, loadErr := new(Config).Load(path)
		if err := validator.Check(doc); (err == nil) != valid || (loadErr == nil && len(warnings) == 0) != valid {
			t.Errorf("%s: the schema says %v, the reader %q, %v", doc, err, warnings, loadErr)
		}
	}
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSecretsAreWithheldAndFoundAgain(t *testing.T) {
	path := write(t, `
model: {name: "openai:a", base_url: "https://u:SECRET@example.com/v1", headers: {X-A: SECRET, X-B: "Bearer ${TOKEN}"}}
fallbacks: [{name: "openai:b", base_url: "https://example.com/v1?k=SECRET"}]
agents: {a: {model: {headers: {X-A: SECRET}, extra_body: {api_key: SECRET, max_tokens: 5}}}}
mcpServers:
  db: {command: db, args: [--api-key, SECRET, --token=SECRET, "postgres://u:SECRET@db/x", plain], env: {A: SECRET}}
  mixed: {url: "https://u:SECRET@${HOST}/mcp", env: {A: "${A:-SECRET}", B: "https://u:${B}@example.com?k=${B}"}}
  web: {url: "https://example.com/mcp", headers: {Authorization: SECRET}}
`)
	var c Config
	if _, err := c.Load(path); err != nil {
		t.Fatal(err)
	}
	whole, safe := string(settings.JSON(c, false)), c.WithoutSecrets()
	if got := string(settings.JSON(safe, false)); strings.Contains(got, "SECRET") || strings.Count(got, withheld) != 14 {
		t.Errorf("got %s", got)
	}
	if back, err := safe.WithSecrets(path); err != nil || string(settings.JSON(back, false)) != whole {
		t.Errorf("got %s, %v", settings.JSON(back, false), err)
	}
	if _, err := safe.WithSecrets(path + ".gone"); err == nil || !strings.Contains(err.Error(), ", model.base_url, ") {
		t.Errorf("without the file: %v", err)
	}
}

func TestAnotherVendorGetsNothingOfTheFirst(t *testing.T) {
	first := Model{Name: "openai:a", BaseURL: "http://localhost/v1", KeyEnv: "KEY", Headers: map[string]string{"X": "y"}}
	for name, kept := range map[string]bool{"openai:b": true, "anthropic:b": false} {
		byFile, bySet := Config{Model: first, Agents: map[string]Agent{"a": {Model: first}}}, Config{Model: first}
		_, fileErr := byFile.Load(write(t, "{model: &m {name: '"+name+"', max_tokens: 5}, agents: {a: {model: *m}}}"))
		_, setErr := bySet.Load("", "model.max_tokens=5", "model.name="+name)
		for _, m := range []Model{byFile.Model, byFile.Agents["a"].Model, bySet.Model} {
			if fileErr != nil || setErr != nil || m.MaxTokens != 5 || (m.BaseURL != "") != kept || (m.KeyEnv != "") != kept || (m.Headers != nil) != kept {
				t.Errorf("%s: %+v, %v, %v", name, m, fileErr, setErr)
			}
		}
	}
}

func TestASlipForASafetyKeyIsAnError(t *testing.T) {
	for content, refused := range map[string]bool{
		"rule: [{tool: shell, action: deny}]": true, "Rules: []": true, "phases: {a: {}}": true, "agents: {a: {policy: {workflows: {}}}}": true,
		"steps: 3": true, "protect: [a]": true, "loop: {rules: [{tool: shell, action: deny}]}": true, "policy: {budget: {steps: 3}}": true,
		"rules: [{tool: shell, action: deny}]\nrules: []": true, "files: {protect: [!a, b]}": true, "system: !Be brief.": true,
		"loop: {tools: [a]}": false, "x: &x {budget: {steps: 3}}": false, "mcpServers: {a: {command: a, tools: {b: c}}}": false, "loop: {}\nloop: {}": false,
		"rules: []": false, "nudge: {rule: x}": false, "roles: []": true,
	} {
		if _, err := new(Config).Load(write(t, content)); (err != nil) != refused {
			t.Errorf("%s: got %v", content, err)
		}
	}
}

func TestARefusedSlipSaysHowToMendIt(t *testing.T) {
	for content, want := range map[string]string{
		"budgets: {steps: 3}":                          "line 1: budgets: unknown key (the nearest known one is budget); a safety setting is never ignored, so rename it to budget, or remove it",
		"budget:\nsteps: 3":                            "so indent it under budget, or remove it",
		"loop: {rules: [{tool: shell, action: deny}]}": "so indent it only as far as loop, or remove it",
		"policy: {budget: {steps: 3}}":                 "so move budget out from under it, or remove it",
		"rules: []\nsystem: a\nrules: []":              "line 3: rules: the key stands twice; a safety setting is never ignored, so join it with the one on line 1, or remove one",
	} {
		if _, err := new(Config).Load(write(t, content)); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}
