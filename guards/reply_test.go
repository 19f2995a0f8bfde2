package guards

import (
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/core/builtin"
)

func TestWhatAReplyShows(t *testing.T) {
	const call = `{"name": "create_file", "arguments": {"path": "a.txt", "content": "hi"}}`
	for want, replies := range map[builtin.Grounds][]string{
		builtin.TextCall: {
			call, "[" + call + "]", "I will create it.\n```json\n" + call + "\n```", "<tool_call>\n" + call + "\n</tool_call>\nDone.",
			`{"arguments": {"path": "a"}, "name": "create_file"}`, `{"type":"function","function":` + call + `}`,
			`{"name": "create_file", "parameters": {}}`, "<think>Yes.</think>" + call, "`" + call + "`",
			"<function=create_file>\n<parameter=path>a.txt</parameter>\n</function>", `<invoke name="create_file">`,
			`[TOOL_CALLS]create_file[ARGS]{}`, "<tool_call>create_file\n<arg_key>path</arg_key>", "to=functions.create_file {}",
			`[create_file(path="a.txt")]`, "Action: create_file\nAction Input: {}", "<create_file>\n<path>a.txt</path>\n</create_file>",
			call + "\n\nThe file has been created.", `create_file {"path": "a.txt"}`,
			"```tool_code\nprint(default_api.create_file(path='a'))\n```", "<｜tool▁call▁begin｜>create_file<｜tool▁sep｜>{}",
			`<｜DSML｜invoke name="create_file">`, "<|tool_call>call:create_file{}", "✿FUNCTION✿: create_file", "[Tool call: create_file({})]",
			`{"tool_name": "create_file", "tool_input": {}}`,
			"I'll create it.\n\n```python\ncreate_file(path='a')\n```", "Let me do that:\n<create_file>\n<path>a</path>\n</create_file>",
		},
		builtin.Degenerate: {
			"<think>The user wants a file.</think>", "<think>It never ends", "Hm, so.\n</think>\n",
			strings.Repeat("I will now look at the files. ", 30), "Here goes.\n" + strings.Repeat("我现在查看文件。", 20),
			"◁think▷Hm.◁/think▷", strings.Repeat("I will look at the files ", 30), strings.Repeat("I will check. Wait, let me see. ", 30) + "I wi",
			strings.Repeat("मैं फ़ाइलें देखूँगा। ", 20), strings.Repeat("Done. ", 50),
		},
		builtin.Announced: {
			"The bug is in a.go. Let me fix it.", "Now I'll run the tests:", "Okay, I will create the file now.", "现在我来修改文件。",
			"Let me create that file for you.", "**Let me check the logs.**", "I'll read it. One moment, please.", "接下来，我会创建文件。", "Теперь проверю файл.",
		},
		builtin.Plain: {
			"I used create_file to write a.txt.", `{"name": "Ada", "arguments": {"a": 1}}`, `{"name": "create_file", "size": 3}`,
			"<tool_call>" + `{"name": "other", "arguments": {}}`, "Write `<function=create_file>` to call it.",
			"A call looks like this:\n" + call + "\nThe server then parses it.", "print(1)", "<think>Easy.</think>It is 42.",
			strings.Repeat("0, 0, 0\n", 30), strings.Repeat("I must not talk in class.\n", 30), strings.Repeat("ok\n", 40),
			"Let me know if there is more.", "I will wait for your reply.", "I'll delete it. Is that all right?", "Let me see. It is 42.",
			"Call it so:\n```python\ncreate_file(path='a')\n```", "Let me explain: it was a typo.", "Теперь всё работает.", "Теперь работу можно сдать.",
			"Here it is, 30 times.\n" + strings.Repeat("I must not talk in class.\n", 30), strings.Repeat("{\n \"status\": \"pending\"\n},\n", 30),
			`{"create_file": {"calls": 3}}`, "The log:\n```\n" + strings.Repeat("trying the link again\n", 30) + "```",
			strings.Repeat("PASS\n", 90), strings.Repeat("=", 300), strings.Repeat("ACGT", 90), strings.Repeat("| a | ok |\n", 40),
		},
	} {
		for _, reply := range replies {
			p, _, _ := Resolve(plainly)
			v := &View{Prompt: "Write: I must not talk in class.", HasTools: true, Tools: []string{"create_file"}, Step: Step{Text: reply}}
			got := newNudge(&p, rules{}).OnStop(v)
			if got.Grounds != want || strings.Contains(got.Text, v.Prompt) == (want == builtin.Plain) {
				t.Errorf("%.80q: got %s, want %s, with the request if that is evidence:\n%s", reply, got.Grounds, want, got.Text)
			}
		}
	}
}

var plainly = Policy{Nudge: NudgePolicy{OnFinish: new(true)}}

func TestACallInTheReasoningIsNudged(t *testing.T) {
	const call = "<tool_call><function=create_file></function></tool_call>"
	p, _, _ := Resolve()
	for step, want := range map[*Step]builtin.Grounds{
		{Text: "Writing it.", Reasoning: "It must be made.\n" + call}:                        builtin.TextCall,
		{Text: "<think>" + call + "</think>Writing it."}:                                     builtin.TextCall,
		{Text: "It is 42.", Reasoning: `I could send {"name":"create_file","arguments":{}}`}: "",
		{Text: "It is 42.", Reasoning: "The user asks what `" + call + "` means."}:           "",
	} {
		if got := newNudge(&p, rules{}).OnStop(&View{HasTools: true, Tools: []string{"create_file"}, Step: *step}); got.Grounds != want {
			t.Errorf("%+v: got %q, want %q", step, got.Grounds, want)
		}
	}
}

func TestWhatTurnsThePlainNudgeOn(t *testing.T) {
	for source, want := range map[string]bool{
		"{}": false, "nudge: {on_finish: true}": true, "nudge: {message: More.}": true, "nudge: {rules_file: r.md}": true,
		"nudge: {on_finish: false, message: More.}": false,
	} {
		if p, _ := resolveText(t, source); p.NudgesPlainly() != want {
			t.Errorf("%s: want %t", source, want)
		}
	}
}

func TestAFailingChecksNudgeNamesItsCommandOnlyIfItIsSilent(t *testing.T) {
	for output, named := range map[string]bool{"exit code 1\na.txt is missing\n": false, "exit code 1\n": true} {
		p, _, _ := Resolve()
		v := &View{Prompt: "Make a.txt.", Step: Step{Text: "Done.", Checks: []Check{{Name: "sh check.sh", Output: output}}}}
		text := newNudge(&p, rules{}).OnStop(v).Text
		if strings.Contains(text, "check.sh") != named || strings.Contains(text, "is missing") == named || !strings.Contains(text, v.Prompt) {
			t.Errorf("%q gives %q", output, text)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add("<think>a</think>`b` {\"name\":\"t\",\"args\":{}}")
	p, _, _ := Resolve(plainly)
	f.Fuzz(func(t *testing.T, reply string) {
		if v := newNudge(&p, rules{}).OnStop(&View{HasTools: true, Step: Step{Text: reply}}); v.Action != Nudge || v.Text == "" {
			t.Errorf("got %+v", v)
		}
	})
}
