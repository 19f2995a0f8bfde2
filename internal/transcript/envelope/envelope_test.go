package envelope

import (
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

var results = []struct {
	name, wrapped, want string
	failed              bool
}{
	{"Codex command", "Chunk ID: 7a01\nWall time: 0.0100 seconds\nProcess exited with code 0\nOriginal token count: 9\nOutput:\nError: none\n", "Error: none\n", false},
	{"Codex failure", "Chunk ID: 7a02\nWall time: 0.0200 seconds\nProcess exited with code 2\nOutput:\nno", "no", true},
	{"Codex running", "Chunk ID: 7a03\nWall time: 1.0 seconds\nProcess running with session ID 77\nOutput:\n", "", false},
	{"Codex patch", "Exit code: 1\nWall time: 0.3 seconds\nOutput:\nExit code: 0", "Exit code: 0", true},
	{"Codex object", `{"output":"no\n","metadata":{"exit_code":1,"duration_seconds":0.2}}`, "no\n", true},
	{
		"Codex script",
		"Script completed\nWall time 0.1 seconds\nOutput:\n\n" + `{"chunk_id":"3a","wall_time_seconds":8.1e-6,"exit_code":3,"original_token_count":1,"output":"no"}`,
		`{"exit_code":3,"output":"no"}`, true,
	},
	{
		"Codex script that prints JSON",
		"Script completed\nWall time 0.1 seconds\nOutput:\n" + `{"chunk_id":"3a","exit_code":0,"output":"{\"chunk_id\":\"b\",\"exit_code\":1}"}`,
		`{"exit_code":0,"output":"{\"chunk_id\":\"b\",\"exit_code\":1}"}`, false,
	},
	{"Codex failed script", "Script failed\nWall time 0.0 seconds\nOutput:\nScript error:\nno", "Script error:\nno", true},
	{"Gemini", "<untrusted_context>\nOutput: a\nb\nProcess Group PGID: 49\n</untrusted_context>", "a\nb", false},
	{"Gemini failure", "Output: no\nExit Code: 3\nProcess Group PGID: 50", "no", true},
	{
		"Gemini, earlier",
		"Command: ls\nDirectory: (root)\nOutput: a\nError: (none)\nExit Code: 0\nSignal: (none)\nBackground PIDs: 7, 8\nProcess Group PGID: 6",
		"a", false,
	},
	{"Claude Code failure", "Exit code 3\nno", "no", true},
	{"Claude Code reminders", "a\n\n<system-reminder>\nb\n</system-reminder>\n<system-reminder>c</system-reminder>\n", "a", false},
	{"Cline", "[read_file for 'a[1].txt'] Result:\nx\n<environment_details>\n10:32\n</environment_details>", "x", false},
	{"Cline failure", "[read_file for 'a'] Result:\nThe tool execution failed: no", "The tool execution failed: no", true},
}

func TestResultsAreUnwrapped(t *testing.T) {
	for _, c := range results {
		if got, want := Unflagged(c.wrapped), (llm.Result{Text: c.want, IsError: c.failed}); got != want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, want)
		}
	}
}

func TestOtherResultsStayAsTheyAre(t *testing.T) {
	for _, text := range []string{
		"", "Wall time: 3 s\nUser time: 1 s", "Output: 12", "Exit code 0", "Script kiddies\nOutput:\n", `{"output":"a"}`, "[1, 2] Result:\n",
		"<system-reminder>The file is empty.</system-reminder>", "log:\nChunk ID: 1\nOutput:\nx", "Exit Code: 1\nProcess Group PGID: 3",
	} {
		for _, flag := range []bool{false, true} {
			if r := (llm.Result{Text: text, IsError: flag}); Result(r) != r {
				t.Errorf("%+v became %+v", r, Result(r))
			}
		}
	}
}

func TestUserText(t *testing.T) {
	for text, want := range map[string]string{
		" Fix it.\n":    " Fix it.\n",
		"<b>Fix</b> it": "<b>Fix</b> it",
		"<skills> are?": "<skills> are?",
		"<system-reminder>a</system-reminder>\n<system-reminder>b</system-reminder>\nFix it.": "Fix it.",
		"Fix it.\n\n<environment_details>\n10:32\n</environment_details>":                     "Fix it.",
		"<environment_context>\n<cwd>/a</cwd>\n</environment_context>":                        "",
		"\n# task_progress RECOMMENDED\n\nKeep a list.":                                       "",
	} {
		if said, ok := UserText(text); said != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v", text, said, ok)
		}
	}
	if _, ok := UserText(""); !ok {
		t.Error("a turn without text, such as an image, was taken for the client's")
	}
}

func TestWaitToolsPollUnlessThePolicySaysOtherwise(t *testing.T) {
	own := guards.Policy{Tools: map[string]guards.ToolPolicy{"wait": {Polling: new(false)}}}
	p := WithWaitTools(own)
	if *p.Tools["wait"].Polling || !*p.Tools["TaskOutput"].Polling || len(own.Tools) != 1 {
		t.Errorf("got %+v from %+v", p.Tools, own.Tools)
	}
	for script, want := range map[string]string{
		`text(await tools.write_stdin({session_id: 1}))`:                     "write_stdin",
		`await tools.write_stdin({}); await tools.exec_command({cmd: "ls"})`: "exec",
		`text(1)`: "exec",
	} {
		if got := Call(llm.Call{Name: "exec", Args: script}).Name; got != want {
			t.Errorf("%s is named %s", script, got)
		}
	}
}

func FuzzUnwrappingOnlyTakesAway(f *testing.F) {
	for _, c := range results {
		f.Add(c.wrapped)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !Result(llm.Result{Text: text, IsError: true}).IsError {
			t.Error("the flag was lost")
		}
		if said, _ := UserText(text); len(said) > len(text) {
			t.Errorf("the text grew to %q", said)
		}
	})
}
