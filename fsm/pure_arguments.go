package fsm

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// stubbedArgs replaces each long value by a stub. The short ones stay, since a path or
// an id says what the call was about, and the whole stays a JSON object, as APIs demand.
func stubbedArgs(args string) string {
	if len(args) <= longResult {
		return args
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(args), &fields) != nil {
		return `{"arguments":` + argumentStub(args) + "}"
	}
	stubbed := false
	for name, value := range fields {
		if len(value) > longResult {
			fields[name] = json.RawMessage(argumentStub(string(value)))
			stubbed = true
		}
	}
	short, err := json.Marshal(fields) // It sorts the names.
	if err != nil || !stubbed {
		return args
	}
	return string(short)
}

func argumentStub(value string) string {
	return fmt.Sprintf(`"[The call had its real value here. Those %d characters were removed later, to free context.]"`, utf8.RuneCountInString(value))
}

// argumentBulk returns about how many bytes it would free to stub a call's arguments.
func argumentBulk(args string) int {
	if len(args) <= longResult {
		return 0
	}
	return len(args)
}
