package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

func (s *Scenario) parse(script string) error {
	for _, line := range unroll(strings.Split(strings.TrimSpace(script), "\n")) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if err := s.command(verb, rest); err != nil {
			return fmt.Errorf("%q: %w", line, err)
		}
	}
	if len(s.Prompts) == 0 {
		s.Prompts = []string{"Do the job."}
	}
	return nil
}

// unroll writes out the indented lines after each "N times".
func unroll(lines []string) (out []string) {
	for i := 0; i < len(lines); i++ {
		count, err := strconv.Atoi(strings.TrimSuffix(lines[i], " times"))
		if err != nil {
			out = append(out, lines[i])
			continue
		}
		start := i + 1
		for i+1 < len(lines) && strings.HasPrefix(lines[i+1], " ") {
			i++
		}
		for n := range count {
			word := string([]rune{'a' + rune(n/26), 'a' + rune(n%26)})
			fill := strings.NewReplacer("$n", strconv.Itoa(n+1), "$word", word, "$long", strings.Repeat(word, 200))
			for _, line := range lines[start : i+1] {
				out = append(out, fill.Replace(line))
			}
		}
	}
	return out
}

func (s *Scenario) command(verb, rest string) (err error) {
	switch verb {
	case "tool":
		words := strings.Fields(rest)
		has := func(word string) bool { return slices.Contains(words[1:], word) }
		s.specs = append(s.specs, tools.Spec{Name: words[0], ReadOnly: has("read_only"), Idempotent: has("idempotent"), Polling: has("polling"), Approval: has("approval")})
	case "approve":
		s.Approve = true
	case "fallbacks":
		s.fallbacks, err = strconv.Atoi(rest)
	case "check":
		s.checkExists = true
		s.checkFails, err = strconv.Atoi(strings.TrimPrefix(rest, "fails "))
	case "prompt":
		s.Prompts = append(s.Prompts, rest)
	case "error":
		s.turns = append(s.turns, llmtest.Turn{Err: &llm.Error{Class: llm.Class(rest), Message: "it broke", RetryAfter: time.Millisecond}})
	case "say":
		s.reply(llm.Reply{Text: rest})
	case string(llm.CutOff), string(llm.Refusal), string(llm.Paused):
		s.reply(llm.Reply{Text: rest, Stop: llm.Stop(verb)})
	case "call":
		s.reply(llm.Reply{})
		s.addCall(rest)
	case "and":
		s.addCall(rest)
	default:
		err = errors.New("there is no such command")
	}
	return err
}

func (s *Scenario) reply(r llm.Reply) {
	r.Usage = llm.Usage{Input: 90, Output: 10}
	s.turns, s.outputs = append(s.turns, llmtest.Turn{Reply: r}), append(s.outputs, nil)
}

func (s *Scenario) addCall(line string) {
	call, result, _ := strings.Cut(line, " ->")
	name, args, _ := strings.Cut(call, " ")
	text, isError := strings.CutPrefix(result, " !")
	reply, outputs := &s.turns[len(s.turns)-1].Reply, &s.outputs[len(s.outputs)-1]
	reply.Calls = append(reply.Calls, llm.Call{Name: name, Args: args})
	*outputs = append(*outputs, tools.Output{Text: strings.TrimSpace(text), IsError: isError})
}
