package host

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/contrast"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/anthropic"
	"github.com/agentfsm/agentfsm/llm/gemini"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/ollama"
	"github.com/agentfsm/agentfsm/llm/openai"
)

// openModels returns the main model, and keeps the others.
func (a *Agent) openModels() (llm.Model, error) {
	var fault error
	open := func(m config.Model) llm.Model {
		model, err := newModel(m)
		fault = cmp.Or(fault, err)
		return model
	}
	c := &a.setup.Config
	main := open(c.Model)
	for _, m := range c.Fallbacks {
		m.Stream = cmp.Or(m.Stream, c.Model.Stream)
		a.fallbacks = append(a.fallbacks, open(m))
	}
	a.models = map[string]llm.Model{}
	for name, sub := range c.Agents {
		a.models[name] = open(c.Model.Under(sub.Model))
	}
	return main, fault
}

func newModel(m config.Model) (llm.Model, error) {
	opts, err := modelOptions(m)
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", m.Name, err)
	}
	switch api, name, _ := strings.Cut(m.Name, ":"); {
	case name == "":
	case api == "openai":
		return openai.New(name, opts...), nil
	case api == "responses":
		return openai.NewResponses(name, opts...), nil
	case api == "anthropic":
		return anthropic.New(name, opts...), nil
	case api == "gemini":
		return gemini.New(name, opts...), nil
	case api == "ollama":
		return ollama.New(name, opts...), nil
	case api == "script":
		return llmtest.Load(name)
	case api == "playback":
		return newPlayback(name, m.Masks)
	}
	return nil, fmt.Errorf("the model %q is not openai:NAME, responses:NAME, anthropic:NAME, gemini:NAME, ollama:NAME, script:FILE or playback:FILE", m.Name)
}

// modelOptions suit every adapter.
func modelOptions(m config.Model) ([]openai.Option, error) {
	opts := []openai.Option{openai.WithStreaming(m.Stream == nil || *m.Stream)}
	add := func(set bool, opt openai.Option) {
		if set {
			opts = append(opts, opt)
		}
	}
	var env environ.Expansion
	add(m.BaseURL != "", openai.WithBaseURL(env.Expand(m.BaseURL)))
	add(m.MaxTokens > 0, openai.WithMaxTokens(m.MaxTokens))
	add(m.ReasoningEffort != "", openai.WithReasoningEffort(m.ReasoningEffort))
	add(m.IdleTimeout > 0, openai.WithIdleTimeout(m.IdleTimeout))
	if m.KeyEnv != "" {
		environ.MarkKey(m.KeyEnv)
		add(true, openai.WithKey(env.Read(m.KeyEnv)))
	}
	if m.Temperature != nil {
		add(true, openai.WithTemperature(*m.Temperature))
	}
	for name, value := range m.Headers {
		if environ.NamesSecret(name) {
			for _, variable := range environ.Names(value) {
				environ.MarkKey(variable)
			}
		}
		add(true, openai.WithHeader(name, env.Expand(value)))
	}
	for field, value := range m.ExtraBody {
		add(true, openai.WithExtraBody(field, value))
	}
	return append(opts, provider.WithConceal(env.Conceal)), env.Err()
}

// newPlayback plays a journal or a transcript.
func newPlayback(path string, patterns []string) (llm.Model, error) {
	masks, err := contrast.Compile(patterns)
	if err != nil {
		return nil, err
	}
	var recording fsm.Journal
	// Only a journal that is opened in its place leads to those of its sub-agents.
	if file, _, err := journalfile.Look(path); err == nil {
		recording = file
	} else {
		run, err := batch.One(path, nil)
		if err != nil {
			return nil, fmt.Errorf("playback: %w", err)
		}
		recording, err = run.Journal()
		if err != nil {
			return nil, err
		}
	}
	model, err := llmtest.Playback(recording, masks...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}
