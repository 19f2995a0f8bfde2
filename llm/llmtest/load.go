package llmtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/settings"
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
	turns, err := parseScript(data)
	if err != nil {
		return nil, fmt.Errorf("script %s: %w", path, err)
	}
	return &Model{info: llm.ModelInfo{API: "script", Name: abs}, answer: newPlace(turns).answer}, nil
}

// writtenTurn is a [Turn] as a file spells it.
type writtenTurn struct {
	Text  string         `json:"text" settings:"short"`
	Calls []writtenCall  `json:"calls"`
	Stop  llm.Stop       `json:"stop" jsonschema:"enum=cut_off,enum=refusal,enum=paused,enum="`
	Delay time.Duration  `json:"delay"`
	Usage llm.Usage      `json:"usage"`
	Error []writtenError `json:"error"` // one at most; a list tells none from an empty one
}

type writtenCall struct {
	ID   string          `json:"id"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

type writtenError struct {
	Message    string        `json:"message" settings:"short"`
	Class      llm.Class     `json:"class" jsonschema:"enum=transient,enum=context_full,enum=rejected_call,enum=bad_key,enum=no_quota,enum=unknown_model,enum=bad_setup,enum="`
	Hint       string        `json:"hint"`
	RetryAfter time.Duration `json:"retry_after"`
}

func parseScript(data []byte) ([]Turn, error) {
	written, err := settings.List[writtenTurn](data)
	if err != nil {
		return nil, err
	}
	if len(written) == 0 {
		return nil, errors.New("it holds no turns: write a list, such as `- text: Hello.`")
	}
	turns := make([]Turn, len(written))
	for i, w := range written {
		if turns[i], err = w.turn(); err != nil {
			return nil, fmt.Errorf("turn %d: %w", i+1, err)
		}
	}
	return turns, nil
}

func (w writtenTurn) turn() (Turn, error) {
	turn := Turn{Reply: llm.Reply{Text: w.Text, Stop: w.Stop, Usage: w.Usage}, Delay: w.Delay}
	for _, c := range w.Calls {
		if c.Name == "" {
			return Turn{}, errors.New("a call needs a name")
		}
		call := llm.Call{ID: c.ID, Name: c.Name}
		if json.Unmarshal(c.Args, &call.Args) != nil {
			call.Args = string(c.Args) // they are no string
		}
		turn.Reply.Calls = append(turn.Reply.Calls, call)
	}
	for _, e := range w.Error {
		if len(w.Calls) > 0 || len(w.Error) > 1 {
			return Turn{}, errors.New("a turn cannot have both an error and calls, or two errors")
		}
		turn.Err = &llm.Error{Class: e.Class, Message: cmp.Or(e.Message, "scripted error"), Hint: e.Hint, RetryAfter: e.RetryAfter}
	}
	return turn, nil
}
