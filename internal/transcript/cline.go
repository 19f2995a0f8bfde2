package transcript

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// Cline and its forks write Anthropic's messages, so [conversation] reads them. But a
// call may be XML in a reply's text, and a result labelled text in the user's turn.

// clineTools are the tools that are known as XML. Any other is found by its result's label.
var clineTools = strings.Fields(`access_mcp_resource act_mode_respond apply_diff apply_patch ask_followup_question attempt_completion
	browser_action codebase_search condense edit_file execute_command fetch_instructions generate_explanation insert_content
	list_code_definition_names list_files load_mcp_documentation new_rule new_task plan_mode_respond plan_mode_response read_file
	replace_in_file report_bug search_and_replace search_files summarize_task switch_mode update_todo_list use_mcp_tool use_skill
	use_subagents web_fetch web_search write_to_file`)

func fromCline(said string) bool {
	_, labelled := envelope.Labelled(said)
	return labelled || strings.HasSuffix(strings.TrimSpace(said), "</environment_details>")
}

// clineSaid finds what the user said in answer to a call.
var clineSaid = regexp.MustCompile(`(?s)(?:^|\n)<(?:feedback|answer|user_message)>\n(.*?)\n</(?:feedback|answer|user_message)>`)

// clineSkipped finds the tool in a note that a call was not run.
var clineSkipped = regexp.MustCompile(`^(?:Skipping tool|Tool was interrupted|Tool)(?: [^\[\n]*previous tool\.)? \[(\w+)`)

// clineUser reads a user's message. A result runs from its label to the next block
// that is a label or is Cline's own.
func (c *conversation) clineUser(parts []part.Part) {
	c.proof = Cline
	var said, labelled []string
	inResult := false
	for i, block := range parts {
		text := block.String()
		_, isLabel := envelope.Labelled(text)
		switch {
		case block.Kind == part.Result:
			c.result(block.ID, clineResult(llm.Result{Text: text, IsError: block.Failed}))
			said = append(said, feedbackIn(text)...)
			inResult = false
		case block.Kind != part.Text:
		case !saidByUser(text), hasAnyPrefix(text, "Tool [") && strings.Contains(text, "] has been called "):
			inResult = false
		case isLabel, clineSkipped.MatchString(text), i == 0 && c.isBareResult(text):
			labelled = append(labelled, text)
			inResult = true
		case inResult && !hasAnyPrefix(text, "[TASK RESUMPTION]"):
			labelled[len(labelled)-1] += "\n" + text
		default:
			own, _ := envelope.UserText(text)
			said = append(said, strings.TrimSuffix(strings.TrimPrefix(own, "<task>\n"), "\n</task>"))
		}
	}
	c.findXMLCalls(labelled)
	for _, text := range labelled {
		tool, _ := envelope.Labelled(text)
		skipped := clineSkipped.FindStringSubmatch(text)
		if skipped != nil {
			tool = skipped[1]
		}
		c.resultOf(tool, "", clineResult(llm.Result{Text: text, IsError: skipped != nil}))
		said = append(said, feedbackIn(text)...)
	}
	c.open = false
	if len(said) > 0 && c.last >= 0 {
		c.excuse(clineQuestions...)
	}
	if len(said) > 0 {
		c.prompt(strings.Join(said, "\n"))
	}
}

// isBareResult reports whether the first text after a reply answers its call though
// it has no label, as a result with an image has none. The user's own words come in tags.
func (c *conversation) isBareResult(text string) bool {
	return c.awaitsResult() && !slices.Contains(clineQuestions, c.latest().Calls[0].Name) &&
		feedbackIn(text) == nil && !hasAnyPrefix(text, "[TASK RESUMPTION]", "<task>")
}

// clineResult also knows a failure without a label, as Roo Code writes those of native calls.
func clineResult(r llm.Result) llm.Result {
	r.IsError = r.IsError || envelope.ClineFailed(r.Text)
	return envelope.Result(r)
}

func feedbackIn(result string) []string {
	if !strings.Contains(result, "</feedback>") && !strings.Contains(result, "</answer>") && !strings.Contains(result, "</user_message>") {
		return nil
	}
	if match := clineSaid.FindStringSubmatch(result); match != nil {
		return match[1:]
	}
	return nil
}

// findXMLCalls looks again at a reply that seemed to have no calls, now that results name their tools.
func (c *conversation) findXMLCalls(results []string) {
	if len(results) == 0 || c.last < 0 || len(c.latest().Calls) > 0 {
		return
	}
	tools := slices.Clone(clineTools)
	for _, text := range results {
		tool, _ := envelope.Labelled(text)
		tools = append(tools, tool)
	}
	said, calls := cutXMLCalls(c.latest().Text, tools)
	c.latest().Text = said
	for _, call := range calls {
		c.call(c.last, call, "")
	}
}

// clineQuestions are the tools that end the agent's turn, so that the user's own words answer them.
var clineQuestions = []string{"attempt_completion", "ask_followup_question", "plan_mode_respond"}

// dropProgress takes the list of progress out of native calls, as [xmlArgs] does for the others.
func dropProgress(calls []llm.Call) {
	for i := range calls {
		if args := jsonIn(calls[i].Args, 1); args.Has("task_progress") {
			calls[i].Args = string(wire.ObjectOf(args, "task_progress").JSON())
		}
	}
}

var xmlTag = regexp.MustCompile(`<(\w+)>`)

// cutXMLCalls parts a reply's text into what it says and its calls to the given tools.
// A call that is never closed was broken off, and did not run.
func cutXMLCalls(text string, tools []string) (said string, calls []llm.Call) {
	var kept strings.Builder
	unclosed := map[string]bool{}
	for {
		at := xmlTag.FindStringSubmatchIndex(text)
		if at == nil {
			return strings.TrimSpace(kept.String() + text), calls
		}
		name, after := text[at[2]:at[3]], text[at[1]:]
		// In a call, a parameter or the closing tag comes next. Other text only mentions the tool.
		if slices.Contains(tools, name) && !unclosed[name] && hasAnyPrefix(after, "<") {
			body, rest, closed := strings.Cut(after, "</"+name+">")
			if closed {
				kept.WriteString(text[:at[0]])
				calls = append(calls, llm.Call{Name: name, Args: xmlArgs(body)})
				text = rest
				continue
			}
			unclosed[name] = true
		}
		kept.WriteString(text[:at[1]])
		text = after
	}
}

// xmlArgs turns a call's parameters into a JSON object. A value may hold markup of
// its own, so it reaches to the last closing tag of its name. The list of progress
// that Cline asks for with each call is not an argument of the tool.
func xmlArgs(body string) string {
	args := map[string]string{}
	for {
		at := xmlTag.FindStringSubmatchIndex(body)
		if at == nil {
			break
		}
		name, after := body[at[2]:at[3]], body[at[1]:]
		closing := "</" + name + ">"
		end := strings.LastIndex(after, closing)
		if end < 0 {
			args[name] = strings.TrimSpace(after)
			break
		}
		args[name] = strings.TrimSpace(after[:end])
		body = after[end+len(closing):]
	}
	delete(args, "task_progress")
	written, _ := json.Marshal(args, json.Deterministic(true)) // text always has a JSON form
	return string(written)
}
