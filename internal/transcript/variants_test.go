package transcript_test

import (
	"fmt"
	"strings"
	"testing"
)

// clineRun writes a task, a reply and the blocks of the user's next message. A text stands for a block of it.
func clineRun(reply string, blocks ...string) string {
	for i, block := range blocks {
		if !strings.HasPrefix(block, "{") {
			blocks[i] = fmt.Sprintf(`{"type":"text","text":%q}`, block)
		}
	}
	return `[` + clineTask + `,{"role":"assistant","content":` + reply + `},{"role":"user","content":[` + strings.Join(blocks, ",") + `]},SAY]`
}

const (
	clineRead   = `"<read_file></read_file>"`
	clineNative = `[{"type":"tool_use","id":"x","name":"t","input":{"task_progress":"1 of 2","n":1}}]`
)

var clineVariants = []readCase{
	{"notes after a result", clineRun(clineRead, "[read_file] Result:\nA", "\n# task_progress\n\nKeep a list.", "Tool [read_file] has been called 3 times."),
		"0 cline: > q | read_file({})=A | a"},
	{"a result on its label's line", clineRun(`"<attempt_completion></attempt_completion>"`, "[attempt_completion] Result: Done", "<feedback>\nr\n</feedback>"),
		`0 cline: > q | attempt_completion({})=Done\n<feedback>\nr\n</feedback> | > r | a`},
	{"a label with a colon", clineRun(clineNative, "[subagent: x] Result:\nA"), `0 cline: > q | t({"n":1})=A | a`},
	{"a result with an image has no label", clineRun(clineRead, "A", `{"type":"image"}`), "0 cline: > q | read_file({})=A | a"},
	{"an answer in tags is no result", clineRun(clineRead, "<user_message>\nr\n</user_message>"),
		`0 cline: > q | read_file({})=? | > <user_message>\nr\n</user_message> | a¶warning line 1, step 1: the call to "read_file" has no result`},
	{"a call skipped after a denial", clineRun(`"<read_file></read_file><list_files></list_files>"`, "[read_file] Result:\nThe user denied it.", "Skipping tool after a previous tool. [list_files]"),
		"0 cline: > q | read_file({})=!The user denied it. list_files({})=!Skipping tool after a previous tool. [list_files] | a"},
	{"a failure without a label", clineRun(clineNative, `{"type":"tool_result","tool_use_id":"x","content":"{\"status\":\"error\"}"}`),
		`0 cline: > q | t({"n":1})=!{"status":"error"} | a`},
	{"an exit code on a line of its own", clineRun(clineRead, "[read_file] Result:", "Command executed badly.\nExit code: 2"),
		`0 cline: > q | read_file({})=!Command executed badly.\nExit code: 2 | a`},
	{"a summary", `[` + clineTask + `,{"role":"assistant","content":"so far","isSummary":true},SAY]`, "0 cline: > q | ~ | a"},
}

func TestVariantsOfCline(t *testing.T) { check(t, clineVariants) }
