package dialect

import (
	"slices"
	"strings"
	"testing"
)

func mustRead(t *testing.T, path, body string) *Request {
	t.Helper()
	r, err := Read(path, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// recorder is a client that keeps what it is sent.
type recorder struct{ strings.Builder }

func (r *recorder) Holding([]byte) {}

// relay returns the answer in a reply, and all that a client gets if it stands.
func relay(t *testing.T, o Options, reply string) (*Answer, string) {
	t.Helper()
	var client recorder
	a, err := Decode(o, []byte(reply))
	if o.Stream {
		a, err = ReadStream(o, strings.NewReader(reply), &client, false)
	}
	if err != nil {
		t.Fatal(err)
	}
	client.Write(a.Held)
	if a.Rest != nil {
		_, _ = a.Rest.WriteTo(&client)
	}
	return a, client.String()
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func TestUnique(t *testing.T) {
	for id, want := range map[string]bool{
		"call_Xk29dLqPz7Yw3RtB5mNc81Va": true, "toolu_01A09q90qw90lq917835lq9": true, "3f2b8c1e-9a4d-4e7b-b6c5-0d1f2a3b4c5d": true,
		newID(""): true, newID("call_0"): true,
		"": false, "call_0": false, "a1B2c3D4e": false, "call_000000000000000017": false, "functions.look_up_the_order:12": false, "look-1735689600123-4": false,
	} {
		if Unique(id) != want {
			t.Errorf("Unique(%q) is not %t", id, want)
		}
	}
}

func TestARequestNamesItsUserAndItsIDs(t *testing.T) {
	for _, c := range []struct{ path, body, user, ids string }{
		{"/chat/completions", `{"user":"ann","messages":[{"role":"assistant","tool_calls":[{"id":"c1","function":{"name":"a"}}]},{"role":"tool","tool_call_id":"c2"}]}`, "ann", "c1 c2"},
		{"/responses", `{"safety_identifier":"bo","previous_response_id":"r1","input":[{"type":"item_reference","id":"rs1"},{"type":"function_call","id":"fc1","call_id":"c1"}]}`, "bo", "c1 fc1 r1 rs1"},
		{"/responses", `{"user":"a","safety_identifier":"b","input":[{"role":"user","content":"Hi"},{"id":"m1"},{"role":"user","content":"On"}]}`, "a\nb", "m1"},
		{"/messages", `{"metadata":{"user_id":"cy"},"thread":{"type":"continue","previous_message_id":"m1"},"messages":[]}`, "cy", "m1"},
	} {
		r := mustRead(t, c.path, c.body)
		if ids := strings.Join(slices.Sorted(slices.Values(r.IDs())), " "); r.User != c.user || ids != c.ids {
			t.Errorf("%s: the user is %q and the ids are %q", c.body, r.User, ids)
		}
	}
}

func TestWeakIDsAreNewForTheClientAndTheServersOwnUpstream(t *testing.T) {
	const item = `{"type":"function_call","call_id":"call_0","name":"look","arguments":"{}"}`
	for _, c := range []struct{ path, request, reply string }{
		{"/chat/completions", `{"messages":[]}`, `{"choices":[{"message":{"tool_calls":[{"id":"call_0","function":{"name":"look"}}]}}]}`},
		{"/chat/completions", `{"messages":[],"stream":true}`, events(`{"choices":[{"delta":{"tool_calls":[{"id":"call_0","function":{"name":"look"}}]}}]}`, `[DONE]`)},
		{"/responses", `{"input":[]}`, `{"output":[` + item + `]}`},
		{"/responses", `{"input":[],"stream":true}`, events(`{"type":"response.output_item.done","item":`+item+`}`, `{"type":"response.completed","response":{"output":[`+item+`]}}`)},
		{"/messages", `{"messages":[]}`, `{"content":[{"type":"tool_use","id":"call_0","name":"look","input":{}}]}`},
		{"/messages", `{"messages":[],"stream":true}`, events(`{"type":"content_block_start","content_block":{"type":"tool_use","id":"call_0","name":"look"}}`, `{"type":"message_stop"}`)},
	} {
		o := mustRead(t, c.path, c.request).Options
		o.Recurs = func(string) bool { return false }
		a, got := relay(t, o, c.reply)
		id := a.Reply.Calls[0].ID
		if !Unique(id) || !strings.Contains(got, id) || strings.Contains(got, `"call_0"`) || !slices.Contains(a.IDs(), id) {
			t.Errorf("%s: the call has the id %q, and the client got %s", c.request, id, got)
		}
		sent := string(o.ForUpstream([]byte(`{"id":"` + id + `","text":"\"` + id + `\""}`)))
		if sent != `{"id":"call_0","text":"\"`+id+`\""}` {
			t.Errorf("the upstream is sent %s", sent)
		}
		strong := strings.ReplaceAll(c.reply, "call_0", "call_Xk29dLqPz7Yw3RtB5mNc81Va")
		if _, got := relay(t, o, strong); got != strong {
			t.Errorf("a reply with a random id became %s", got)
		}
	}
}

func TestUsageIsAskedForAndKeptFromAClientThatDidNotAsk(t *testing.T) {
	const request = `{"messages":[],"stream":true}`
	o := mustRead(t, "/chat/completions", request).Options
	o.AskForUsage("localhost")
	a, got := relay(t, o, events(`{"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}`, `{"choices":[],"usage":{"prompt_tokens":7}}`, `[DONE]`))
	if sent := string(o.ForUpstream([]byte(request))); !strings.Contains(sent, `"include_usage":true`) || a.Reply.Usage.Input != 7 || strings.Contains(got, "usage") {
		t.Errorf("sent %s, counted %+v, passed on %s", sent, a.Reply.Usage, got)
	}
}

// IDs returns the ids that a request holds: those of its turns, and that of the
// stored response which it goes on from.
func (r *Request) IDs() []string {
	ids := appendID(nil, r.Previous)
	for _, turn := range r.Turns {
		ids = append(ids, turn.IDs...)
	}
	return ids
}

// IDs returns the ids that a client can send back: those of the response, of its
// items and of its calls.
func (a *Answer) IDs() []string { return appendID(a.Turn().IDs, a.ID()) }
