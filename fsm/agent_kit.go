package fsm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/schema"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// A kit is what a session needs in order to carry out effects: the models and tools
// of a set of options, checked, with the config that describes them. Runs share it.
type kit struct {
	config   Config
	setup    *setup // of config
	warnings []guards.Warning
	// These are no errors until a run starts: it may bring tools and checks, and a sub-agent
	// inherits its prices.
	unpriced, unmatched, unchecked error

	models    []llm.Model
	tools     map[string]tools.Tool
	subAgents map[string]*subAgent
	retired   []string
	checks    map[string]check
}

// newKit takes over from an earlier config, if there is one, its completion rules
// and the approvals that its tools asked for.
func newKit(o *options, policies []guards.Policy, earlier *Config) (*kit, error) {
	k := &kit{config: Config{Name: o.name, Meta: cleaner.values(o.meta), Host: o.host, Settings: layered(llm.Settings{}, o.settings), MaxResult: text.MaxResult}, retired: o.retired}
	if o.system != nil {
		k.config.System = validText(*o.system)
	}
	if len(o.host) > 0 && !json.Valid(o.host) {
		return nil, errors.New("the host's settings are not JSON")
	}
	var err error
	k.config.Policy, k.warnings, err = guards.Resolve(policies...)
	if err != nil {
		return nil, err
	}
	k.config.Guards, err = guardNames(o.guards)
	if err := cmp.Or(err, k.addRules(earlier), k.addModels(o), k.addTools(o.tools), k.addChecks(o)); err != nil {
		return nil, err
	}
	k.keepApprovals(earlier)
	maskConfig(&k.config)
	k.unpriced = k.checkPrices(k.config.Policy)
	k.unmatched = cmp.Or(k.checkApprovals(), k.checkRules())
	k.setup, err = newSetup(k.config, o.guards)
	return k, err
}

func (k *kit) addRules(earlier *Config) error {
	path := k.config.Policy.Nudge.RulesFile
	if path == "" {
		return nil
	}
	if earlier != nil && earlier.Policy.Nudge.RulesFile == path && earlier.Rules != "" {
		k.config.Rules = earlier.Rules
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("nudge.rules_file: %w", err)
	}
	k.config.Rules = strings.TrimSpace(strings.ReplaceAll(validText(string(text.Decode(data))), "\r\n", "\n"))
	return nil
}

func (k *kit) addModels(o *options) error {
	k.models = append([]llm.Model{o.model}, o.fallbacks...)
	for _, model := range k.models {
		var info llm.ModelInfo
		switch model := model.(type) {
		case nil:
			return errors.New("the model is nil")
		case llm.Describer:
			info = model.Describe()
		}
		k.config.Models = append(k.config.Models, info)
	}
	return nil
}

func (k *kit) addTools(list []tools.Tool) error {
	k.tools = make(map[string]tools.Tool, len(list))
	k.subAgents = map[string]*subAgent{}
	for _, tool := range list {
		if tool == nil {
			return errors.New("a tool is nil")
		}
		spec := tool.Spec()
		if err := checkTool(tool, spec); err != nil {
			return fmt.Errorf("tool %q: %w", spec.Name, err)
		}
		if k.tools[spec.Name] != nil {
			return fmt.Errorf("two tools are named %q", spec.Name)
		}
		if sub, ok := spec.Origin.(*subAgent); ok {
			// Whatever a wrapper says, a sub-agent runs alone, and can be taken up again.
			spec.ReadOnly = false
			spec.Idempotent = true
			k.subAgents[spec.Name] = sub
			k.config.SubAgents = append(k.config.SubAgents, spec.Name)
		}
		spec.Origin = nil
		k.tools[spec.Name] = tool
		k.config.Tools = append(k.config.Tools, spec)
	}
	return nil
}

// keepApprovals keeps a newer version of a tool from dropping the approval that a
// recorded run had for it.
func (k *kit) keepApprovals(earlier *Config) {
	if earlier == nil {
		return
	}
	for i, spec := range k.config.Tools {
		if slices.ContainsFunc(earlier.Tools, func(old tools.Spec) bool { return old.Name == spec.Name && old.Approval }) {
			k.config.Tools[i].Approval = true
		}
	}
}

func checkTool(tool tools.Tool, spec tools.Spec) error {
	const legal = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
	if spec.Name == "" || len(spec.Name) > 64 || strings.Trim(spec.Name, legal) != "" {
		return errors.New("providers take names of 1 to 64 letters, digits, _ and -")
	}
	if typed, ok := tool.(interface{ Err() error }); ok && typed.Err() != nil {
		return typed.Err()
	}
	validator, err := schema.Compile(spec.Schema)
	if err == nil && !validator.TakesObjects() {
		return errors.New("its arguments must be a JSON object; in Go, a struct")
	}
	return err
}
