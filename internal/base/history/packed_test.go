package history

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestPacksHoldEveryField(t *testing.T) {
	var it item
	texts, numbers, flags := it.fields()
	// The two embedded structs are listed beside their fields.
	if listed, all := len(texts)+len(numbers)+len(flags), len(reflect.VisibleFields(reflect.TypeOf(it)))-2; listed != all {
		t.Fatalf("a pack holds %d of an item's %d fields", listed, all)
	}
	first := History{}.Keeping(Needs{Prompt: true, Texts: true}).WithTurn("Go.").WithCall(Call{Tool: "a", Args: "{}", Result: strings.Repeat("é", 200), Step: 300, Index: 2})
	whole := first.WithNews(History{}.NewsFrom("/", first, "sub"), 301, 0).WithCall(Call{Tool: "b", InDoubt: true})
	packed := string(first.Pack(0, strings.Clone)) + string(whole.Pack(first.Len(), strings.Clone))
	got, err := whole.WithoutEntries().WithPacked(packed)
	gotJSON, _ := json.Marshal(got)
	wantJSON, _ := json.Marshal(whole)
	if err != nil || string(gotJSON) != string(wantJSON) || got.Digest(Numbers) != whole.Digest(Numbers) {
		t.Errorf("got %s, %v\nwant %s", gotJSON, err, wantJSON)
	}
	for size := range len(packed) {
		if short, err := whole.WithoutEntries().WithPacked(packed[:size]); err == nil && short.Len() == whole.Len() {
			t.Errorf("%d bytes of %d pass for the whole", size, len(packed))
		}
	}
}
