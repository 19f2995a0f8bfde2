// Package config is the command's config file: the policy, and beside it the
// settings of models, tools and sub-agents.
package config

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/tools/mcp"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
)

// Config is a config file. What the file does not mention is not set.
type Config struct {
	Policy     guards.Policy     `json:",inline" settings:"inline"`
	Preset     string            `json:"preset" settings:"strict"`
	Model      Model             `json:"model" settings:"strict"`
	Fallbacks  []Model           `json:"fallbacks" settings:"strict"`
	System     string            `json:"system" settings:"exact"`
	Files      Files             `json:"files" settings:"strict"`
	HTTP       HTTP              `json:"http" settings:"strict"`
	MCPServers map[string]Server `json:"mcpServers" settings:"exact"`
	Agents     map[string]Agent  `json:"agents" settings:"strict"`
}

// Model is a model and how to ask it.
type Model struct {
	Name            string                     `json:"name" settings:"short"`
	BaseURL         string                     `json:"base_url"`
	KeyEnv          string                     `json:"key_env"`
	Stream          *bool                      `json:"stream"`
	MaxTokens       int                        `json:"max_tokens" jsonschema:"minimum=1"`
	Temperature     *float64                   `json:"temperature"`
	ReasoningEffort string                     `json:"reasoning_effort"`
	IdleTimeout     time.Duration              `json:"idle_timeout"`
	Headers         map[string]string          `json:"headers"`
	ExtraBody       map[string]json.RawMessage `json:"extra_body"`
	Masks           []string                   `json:"masks"`
}

// Files sets the file tools.
type Files struct {
	Writable      string   `json:"writable" jsonschema:"enum=created,enum=read"`
	Protect       []string `json:"protect"`
	Allow         []string `json:"allow"`
	ProtectChecks *bool    `json:"protect_checks"`
}

// HTTP sets http_get.
type HTTP struct {
	AllowPrivate *bool `json:"allow_private"`
}

// Server is an entry of the mcpServers block that other programs use too.
type Server struct {
	mcp.Server `json:",inline" settings:"inline"`
	Disabled   *bool `json:"disabled" settings:"strict"`
}

// Agent is a sub-agent.
type Agent struct {
	Description string        `json:"description"`
	System      string        `json:"system"`
	Model       Model         `json:"model"`
	Tools       []string      `json:"tools"`
	Policy      guards.Policy `json:"policy" settings:"lenient"`
}

// Resolved returns c with every default filled in, for people to read.
func (c Config) Resolved() (Config, error) {
	policy, _, err := guards.Resolve(c.Policy)
	resolved := Config{
		Model: Model{Stream: new(true)},
		Files: Files{Writable: "created", ProtectChecks: new(false)},
		HTTP:  HTTP{AllowPrivate: new(false)},
	}
	settings.Overlay(&resolved, c)
	resolved.Policy = Explicit(policy)
	return resolved, err
}

// Explicit fills in the switches that a resolved policy may leave unset.
func Explicit(p guards.Policy) guards.Policy {
	p.Loop.Enable = new(p.LoopEnabled())
	p.Nudge.OnFinish = new(p.NudgesPlainly())
	return p
}

// Defaults returns the config of someone who has none.
func Defaults() Config {
	c, _ := Config{}.Resolved() // the defaults are valid
	return c
}

// Under returns m with what is set in top laid over it. A model of another API
// starts afresh, so that one vendor's server, key and headers never go to another.
func (m Model) Under(top Model) Model {
	api, _, _ := strings.Cut(m.Name, ":")
	if m.Name != "" && top.Name != "" && !strings.HasPrefix(top.Name, api+":") {
		m = Model{Stream: m.Stream}
	}
	settings.Overlay(&m, top)
	return m
}

// mapModels replaces each model by what f makes of it and its key. It changes no map
// or list that c shares with a copy.
func (c *Config) mapModels(f func(key string, m Model) Model) {
	c.Model = f("model", c.Model)
	c.Fallbacks = slices.Clone(c.Fallbacks)
	for i, m := range c.Fallbacks {
		c.Fallbacks[i] = f("fallbacks."+strconv.Itoa(i), m)
	}
	c.Agents = maps.Clone(c.Agents)
	for name, a := range c.Agents {
		a.Model = f("agents."+name+".model", a.Model)
		c.Agents[name] = a
	}
}
