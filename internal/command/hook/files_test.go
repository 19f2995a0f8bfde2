package hook_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileIsWrittenOnlyAsItWasLastSeen(t *testing.T) {
	for client, tools := range map[string][3]string{claude: {"Read", "Write", "Edit"}, gemini: {"read_file", "write_file", "replace"}} {
		t.Run(client, func(t *testing.T) {
			a := newAgent(t, client)
			path := filepath.Join(a.cwd, "a.txt")
			read := func(name string) use { return use{tool: tools[0], args: fields{"file_path": name}, result: "text"} }
			write := func(tool, name, content, refusal string) {
				t.Helper()
				o := a.reply(use{tool: tool, args: fields{"file_path": name, "content": content}, effect: func() { writeFile(t, path, content) }})
				if o.denied != (refusal != "") || !strings.Contains(o.told, refusal) {
					t.Fatalf("writing %q: got %+v, want %q", content, o, refusal)
				}
			}
			write(tools[1], path, "new", "")
			write(tools[2], "./sub/../a.txt", "its own change", "")

			writeFile(t, path, "the user's change")
			write(tools[1], path, "stale", "it has changed since you last saw it. Read it with "+tools[0])
			failing := read(path)
			failing.failed = true
			a.reply(failing)
			write(tools[2], path, "still stale", "it has changed")
			if err := os.Symlink(path, filepath.Join(a.cwd, "link")); err != nil {
				t.Skip(err)
			}
			a.reply(read("link"))
			a.prompt("Go on.")
			write(tools[2], path, "seen through a link", "")

			a.common["session_id"] = "two"
			write(tools[1], path, "unread", "you have not read it")
			a.hook.Sets = []string{"files.writable=created"}
			a.reply(read(path))
			write(tools[1], path, "not its own", "you did not create it")
			path = filepath.Join(a.cwd, "b.txt")
			write(tools[1], path, "its own", "")
			write(tools[1], path, "its own again", "")
		})
	}
}

func TestARefusedWriteIsTheCallsError(t *testing.T) {
	a := newAgent(t, gemini)
	writeFile(t, filepath.Join(a.cwd, "a"), "old")
	want(t, "the loop", marks(6, func() outcome {
		o := a.reply(use{tool: "write_file", args: fields{"file_path": "a"}})
		want(t, "denied", o.denied, true)
		return outcome{told: strings.Join(strings.Split(o.told, "\n\n")[1:], ""), halt: o.halt}
	}), "..nnnh")
	if r := a.records()[3].Result; !r.IsError || !strings.Contains(r.Text, "you have not read it") {
		t.Errorf("the result is %+v", r)
	}
}

func TestReadingManyFilesCounts(t *testing.T) {
	a := newAgent(t, gemini)
	for _, name := range []string{"a", "b"} {
		writeFile(t, filepath.Join(a.cwd, name), "old")
	}
	a.send("PostToolUse", fields{
		"tool_name": "read_many_files", "tool_input": fields{"include": []string{"a*"}},
		"tool_response": fields{"llmContent": []string{"--- " + filepath.Join(a.cwd, "a") + " ---\n\nold\n\n", "\n--- End of content ---"}},
	})
	want(t, "a is denied", a.reply(use{tool: "replace", args: fields{"file_path": "a"}}).denied, false)
	want(t, "b is denied", a.reply(use{tool: "replace", args: fields{"file_path": "b"}}).denied, true)
}

func TestCodexIsNotHeldToReadsThatCannotBeSeen(t *testing.T) {
	a := newAgent(t, codex)
	writeFile(t, filepath.Join(a.cwd, "a"), "old")
	want(t, "a patch", a.reply(use{tool: "apply_patch", args: fields{"command": "*** Update File: a"}}), outcome{})
}
