package messages

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// messageList holds encoded messages. Neighbours of one role are one message, so
// the last one stays open for more blocks.
type messageList struct {
	data []byte
	role llm.Role // of the open message
	// marks are the places of the closing braces of the last blocks of the user's
	// two latest messages, or 0.
	marks [2]int
	err   error
}

func (l *messageList) add(role llm.Role, blocks ...wire.JSON) {
	for _, block := range blocks {
		data, err := wire.Compact(block)
		l.err = cmp.Or(l.err, err)
		l.data = append(append(l.data, l.joint(role)...), data...)
		if role == llm.User && l.role != llm.User {
			l.marks[0] = l.marks[1]
		}
		if role == llm.User {
			l.marks[1] = len(l.data) - len("}")
		}
		l.role = role
	}
}

// joint returns what stands between the list and a block of that role.
func (l *messageList) joint(role llm.Role) string {
	opening := `{"role":"` + string(role) + `","content":[`
	switch l.role {
	case "":
		return opening
	case role:
		return ","
	}
	return "]}," + opening
}

// array returns the parts of the JSON array, with the cache marks between them.
// With goOn, it ends in one more message, of the user's.
func (l *messageList) array(goOn bool) [][]byte {
	const mark = `,"cache_control":` + cacheMark
	marks, end := l.marks[:], "]}]"
	if goOn {
		marks = marks[1:]
		end = l.joint(llm.User) + `{"type":"text","text":"` + wire.GoOn + `"` + mark + "}" + end
	}
	parts := [][]byte{[]byte("[")}
	from := 0
	for _, at := range marks {
		if at > 0 {
			parts = append(parts, l.data[from:at], []byte(mark))
			from = at
		}
	}
	return append(parts, l.data[from:], []byte(end))
}
