package llmtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

// Load reads a script from a YAML or JSON file, which holds a list of turns:
//
//	# weather.yaml
//	- calls: [{name: forecast, args: {city: Oslo}}]
//	- error: {class: transient, message: overloaded, retry_after: 10ms}
//	- text: Take an umbrella.
//	  usage: {input_tokens: 120, output_tokens: 5}
//
// A turn may also have a stop (cut_off, refusal or paused) and a delay (2s), and
// a bare string is its text. A call may have an id, and args that are a string
// are sent as they are.
//
// Unlike [Script], the model picks its turn from the history in the request, so
// every run gets the whole script, and a run resumed in another process goes on
// where it was. Only a retry leaves no trace in the history: the model counts
// those itself, for each conversation that has prompts of its own.
func Load(path string) (*Model, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("script %s: %w", path, err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("script: %w", err)
	}
	turns, err := parseScript(text.Decode(data))
	if err != nil {
		return nil, fmt.Errorf("script %s: %w", path, err)
	}
	return &Model{info: llm.ModelInfo{API: "script", Name: abs}, answer: newPlace(turns).answer}, nil
}

func parseScript(data []byte) ([]Turn, error) {
	root, err := parseYAML(data)
	if err != nil {
		return nil, err
	}
	var turns []Turn
	if root != nil {
		err = list(&turns, parseTurn)(root)
	}
	if err == nil && len(turns) == 0 {
		err = errors.New("it holds no turns: write a list, such as `- text: Hello.`")
	}
	return turns, err
}

func parseTurn(n *yaml.Node) (turn Turn, err error) {
	reply, usage := &turn.Reply, &turn.Reply.Usage
	if n.Kind == yaml.ScalarNode {
		err = scalar(&reply.Text)(n)
		return turn, err
	}
	err = mapping(fields{
		"text":  scalar(&reply.Text),
		"calls": list(&reply.Calls, parseCall),
		"stop":  oneOf(&reply.Stop, llm.CutOff, llm.Refusal, llm.Paused),
		"delay": duration(&turn.Delay),
		"usage": mapping(fields{
			"input_tokens":       count(&usage.Input),
			"output_tokens":      count(&usage.Output),
			"cache_read_tokens":  count(&usage.CacheRead),
			"cache_write_tokens": count(&usage.CacheWrite),
			"reasoning_tokens":   count(&usage.Reasoning),
		}),
		"error": func(n *yaml.Node) error {
			e, err := parseError(n)
			turn.Err = e
			return err
		},
	})(n)
	if err == nil && turn.Err != nil && len(reply.Calls) > 0 {
		err = at(n, "a turn cannot have both an error and calls")
	}
	return turn, err
}

func parseCall(n *yaml.Node) (call llm.Call, err error) {
	err = mapping(fields{
		"id":   scalar(&call.ID),
		"name": scalar(&call.Name),
		"args": arguments(&call.Args),
	})(n)
	if err == nil && call.Name == "" {
		err = at(n, "a call needs a name")
	}
	return call, err
}

func parseError(n *yaml.Node) (*llm.Error, error) {
	e := &llm.Error{Message: "scripted error"}
	if n.Kind == yaml.ScalarNode {
		return e, scalar(&e.Message)(n)
	}
	return e, mapping(fields{
		"class":       oneOf(&e.Class, llm.Transient, llm.ContextFull, llm.RejectedCall, llm.BadKey, llm.NoQuota, llm.UnknownModel, llm.BadSetup),
		"message":     scalar(&e.Message),
		"hint":        scalar(&e.Hint),
		"retry_after": duration(&e.RetryAfter),
	})(n)
}
