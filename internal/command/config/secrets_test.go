package config

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestArgumentsThatCouldHoldASecretAreWithheld(t *testing.T) {
	shownFor := func(command string, args []string) []string {
		return Config{MCPServers: map[string]Server{"s": {Command: command, Args: args}}}.WithoutSecrets().MCPServers["s"].Args
	}
	shown := func(args []string) []string { return shownFor("/usr/bin/npx", args) }
	if got := shownFor("db-server", []string{"serve", "hunter2"}); !slices.Equal(got, []string{"serve", withheld}) {
		t.Errorf("a server's own arguments are shown as %q", got)
	}
	for _, args := range [][]string{
		{"--header", "Authorization: Basic abc"}, {"-p", "letmein"}, {"-pletmein"}, {"--token", "/abc/def"}, {"password", "letmein"},
		{"ghp_A1b2C3"}, {"sk-ant-a1b2c3"}, {"deadbeefdeadbeefdeadbeefdeadbeef"}, {"PAT=abc"}, {"--pat=abc"}, {`{"pw":"abc"}`},
		{"u:abc@tcp(db)/x"}, {"Server=db;Pwd=abc"}, {"https://example.com/s/A1b2C3/mcp"}, {"https://abc@example.com"},
		{"redis://:abc@db"}, {"https://example.com#abc"}, {"-c", "run --with abc"},
		{"-y", "server-db", "hunter2"}, {"./server.js", "correct-horse"}, {"--quiet", "server-db", "hunter2"}, {"${SERVER}", "hunter2"},
	} {
		if got := shown(args); got[len(got)-1] != withheld {
			t.Errorf("%q is shown as %q", args, got)
		}
	}
	for _, args := range [][]string{
		{"-y", "@modelcontextprotocol/server-filesystem@1.2.3", "/srv/Notes_2", "."}, {"run", "-i", "--rm", "ghcr.io/acme/server"},
		{"server.py", "--root", `C:\Data`, "--api-key", "${KEY}"}, {"--url", "https://example.com:8080/v1/mcp"},
	} {
		if got := shown(args); !slices.Equal(got, args) {
			t.Errorf("%q is shown as %q", args, got)
		}
	}
}

func TestAReferenceVouchesForNothingBesideIt(t *testing.T) {
	for value, kept := range map[string]bool{
		"${A}": true, "Bearer ${A}": true, "Authorization: Basic ${A}": true, "--token=${A}": true, "${HOME}/notes": true,
		"${USER}:${PASSWORD}": true, "postgres://app:${A}@${HOST}:5432/db?sslmode=${B}": true,
		"cert=${HOME}/ca.crt password=abc": false, "${USER}:abc": false, "abc${A}": false, "${A} abc": false, "a=${A}; b=abc": false,
		"${HOST}/hook/A1b2C3": false, "${BASE}?k=abc": false, "https://A1b2C3@${HOST}": false, "${A:-abc}": false, "Bearer $": false,
	} {
		c := Config{MCPServers: map[string]Server{"s": {
			URL: value, Args: []string{value}, Env: map[string]string{"A": value}, Headers: map[string]string{"A": value},
		}}}
		s := c.WithoutSecrets().MCPServers["s"]
		for _, got := range []string{s.URL, s.Args[0], s.Env["A"], s.Headers["A"]} {
			if (got == value) != kept {
				t.Errorf("%q is shown as %q", value, got)
			}
		}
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
