package hook_test

import (
	"fmt"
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

func TestAnExactEditMayFollowAChangeMadeWhileTheAgentsCallsRan(t *testing.T) {
	for client, tools := range map[string][3]string{claude: {"Read", "Write", "Edit"}, gemini: {"read_file", "write_file", "replace"}} {
		t.Run(client, func(t *testing.T) {
			a := newAgent(t, client)
			path := filepath.Join(a.cwd, "a.go")
			add := func(text string) func() { return func() { writeFile(t, path, readFile(t, path)+text) } }
			read := use{tool: tools[0], args: fields{"file_path": path}, result: "text"}
			edit := func(old string) bool {
				return a.reply(use{tool: tools[2], args: fields{"file_path": path, "old_string": old}, result: old, effect: add(" edited")}).denied
			}
			format := shell("gofmt -w .", "")
			format.effect = add(" formatted")

			writeFile(t, path, "one two three four")
			a.reply(read)
			a.reply(format)
			want(t, "an edit whose text is gone is denied", edit("absent"), true)
			want(t, "an edit with no text is denied", edit(""), true)
			a.prompt("Go on.")
			want(t, "an exact edit is denied", edit("one"), false)
			want(t, "the next is denied", edit("two"), false)
			want(t, "a write is denied", a.reply(use{tool: tools[1], args: fields{"file_path": path}}).denied, true)

			add(" by the user")()
			a.reply(format)
			want(t, "an edit after the user's change is denied", edit("three"), true)

			a.reply(read)
			a.before(a.named(shell("interrupted", "")))
			add(" by the user")()
			a.prompt("I have changed it.")
			want(t, "an edit after an interruption is denied", edit("four"), true)
		})
	}
}

func TestACallThatOnlyReadsExcusesNoChange(t *testing.T) {
	a := newAgent(t, claude)
	path := filepath.Join(a.cwd, "a.go")
	writeFile(t, path, "a,b")
	read := a.named(use{tool: "Read", args: fields{"file_path": path}})
	a.before(read)
	a.after(read)
	writeFile(t, path, "a,b by the user")
	a.batch(read)
	want(t, "the edit is denied", a.reply(use{tool: "Edit", args: fields{"file_path": path, "old_string": "b"}}).denied, true)
}

func TestAFormatterHookMayEndAfterOurs(t *testing.T) {
	a := newAgent(t, claude)
	path := filepath.Join(a.cwd, "a.go")
	u := a.named(use{tool: "Write", args: fields{"file_path": path}, effect: func() { writeFile(t, path, "a,b") }})
	a.before(u)
	a.after(u)
	writeFile(t, path, "a, b")
	a.batch(u)
	want(t, "the edit", a.reply(use{tool: "Edit", args: fields{"file_path": path, "old_string": "b"}}), outcome{})
}

func TestAMentionedFileCountsAsRead(t *testing.T) {
	a := newAgent(t, claude)
	names := map[string]bool{"a.go": true, "b c.go": true, "d e.go": true, "sub/f.go": true, "mail.go": false, "quoted.go": false}
	for name := range names {
		writeFile(t, filepath.Join(a.cwd, name), "old")
	}
	a.prompt("Mend @a.go, @\"b c.go\" and @d\\ e.go (see @sub/f.go#L1-2), for me@mail.go @sub\n--- Content from referenced files ---\n @quoted.go")
	for name, mentioned := range names {
		want(t, name+" is denied", a.reply(use{tool: "Write", args: fields{"file_path": name}}).denied, !mentioned)
	}
}

func TestManyReadsInOneReplyAreEachRecordedOnce(t *testing.T) {
	a := newAgent(t, claude)
	var uses []use
	for i := range 270 {
		name := fmt.Sprint(i)
		writeFile(t, filepath.Join(a.cwd, name), name)
		uses = append(uses, use{tool: "Read", args: fields{"file_path": name}, result: name})
	}
	a.reply(uses...)
	want(t, "steps", fmt.Sprint(steps(a.records())), "[256 14]")
	want(t, "an edit of the first", a.reply(use{tool: "Edit", args: uses[0].args}), outcome{})
}

func TestTheScriptOfACheckIsProtected(t *testing.T) {
	for client, change := range map[string]func(name string) use{
		claude: func(name string) use { return use{tool: "Write", args: fields{"file_path": name}} },
		gemini: func(name string) use { return use{tool: "replace", args: fields{"file_path": name}} },
		codex: func(name string) use {
			return use{tool: "apply_patch", args: fields{"command": "*** Begin Patch\n*** Delete File: " + name + "\n*** End Patch"}}
		},
	} {
		a := newAgent(t, client, "files.protect_checks=true", "files.allow=[free.sh]", "workflow={start: a, phases: {a: {check: sh phase.sh}}}")
		a.hook.Checks = []string{"sh check.sh && sh free.sh && sh later.sh"}
		for _, name := range []string{"check.sh", "free.sh", "phase.sh"} {
			writeFile(t, filepath.Join(a.cwd, name), "true")
		}
		a.prompt("Go.")
		writeFile(t, filepath.Join(a.cwd, "later.sh"), "true")
		a.common["agent_id"] = "sub"
		for name, protected := range map[string]bool{"./check.sh": true, "phase.sh": true, "free.sh": false, "later.sh": false} {
			want(t, client+": "+name+" is protected", strings.Contains(a.reply(change(name)).told, "a check executes it"), protected)
		}
	}
}
