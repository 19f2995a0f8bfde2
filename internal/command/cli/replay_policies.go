package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/config"
)

// loadPolicies loads those under which each run is to be replayed.
func (r *replayer) loadPolicies() error {
	switch {
	case r.verify:
		// It takes only a config that the command line names, so that the same command
		// gives the same verdict for everyone.
		if r.File == "" && os.Getenv("AGENTFSM_CONFIG") != "" {
			Warn(r.cmd, "--verify ignores $AGENTFSM_CONFIG; name the file with --config to lay it over the recorded policy")
		}
		return r.addPolicy("", r.File, r.Sets)
	case r.sweep != "":
		if err := r.addSwept(); err != nil {
			return fmt.Errorf("--sweep: %s", strings.TrimPrefix(err.Error(), "--set: "))
		}
		return nil
	case r.against == "":
		return r.addPolicy("", r.Path(), r.Sets)
	}
	r.groups.Heading = "policy"
	name := cmp.Or(r.Path(), "default")
	if len(r.Sets) > 0 {
		name += " with --set"
	}
	if err := r.addPolicy(name, r.Path(), r.Sets); err != nil {
		return err
	}
	if err := r.addPolicy(r.against, r.against, nil); err != nil {
		return fmt.Errorf("--against: %w", err)
	}
	return nil
}

func (r *replayer) addPolicy(name, path string, sets []string) error {
	var c config.Config
	warnings, err := c.Load(path, sets...)
	for _, w := range warnings {
		r.warnOnce(w)
	}
	r.policies = append(r.policies, c.Policy)
	r.groups.Policies = append(r.groups.Policies, name)
	return err
}

// warnOnce is for what several policies may have in common.
func (r *replayer) warnOnce(warning string) {
	if !slices.Contains(r.warned, warning) {
		r.warned = append(r.warned, warning)
		Warn(r.cmd, "%s", warning)
	}
}

// addSwept refuses a value that --set would ignore or repair, since its row would hold
// the figures of another.
func (r *replayer) addSwept() error {
	key, values, _ := strings.Cut(r.sweep, "=")
	key = strings.TrimSpace(key)
	r.groups.Heading = key
	for value := range strings.SplitSeq(values, ",") {
		value = strings.TrimSpace(value)
		if value == "" || key == "" {
			return fmt.Errorf("want KEY=A,B,C, such as loop.halt_after=4,5,8; found %q", r.sweep)
		}
		set := key + "=" + value
		var alone config.Config
		warnings, err := alone.Load("", set)
		switch {
		case err != nil:
			return err
		case len(warnings) > 0 && strings.HasPrefix(warnings[0], "--set: "):
			return withoutRepair(warnings[0])
		case reflect.ValueOf(alone.Policy).IsZero():
			return fmt.Errorf("%s sets nothing that a guard reads", set)
		}
		if err := r.addPolicy(value, r.Path(), append(slices.Clone(r.Sets), set)); err != nil {
			return err
		}
		// The resolver repairs some values by others, as halt_after by notice_after.
		_, repairs, _ := guards.Resolve(r.policies[len(r.policies)-1])
		if i := slices.IndexFunc(repairs, func(w guards.Warning) bool { return w.Key == key }); i >= 0 {
			return withoutRepair(repairs[i].String())
		}
	}
	return nil
}

func withoutRepair(warning string) error {
	problem, _, _ := strings.Cut(warning, "; using ")
	return errors.New(strings.TrimSuffix(problem, "; ignored"))
}
