package environ

import "testing"

func TestExpand(t *testing.T) {
	t.Setenv("A", "${B}")
	t.Setenv("B", "b")
	t.Setenv("EMPTY", "")
	var e Expansion
	const want = "${B} b b x  $B ${1}"
	if got := e.Expand("${A} ${env:B} ${B:-x} ${EMPTY:-x} ${EMPTY:-} $B ${1}"); got != want || e.Err() != nil {
		t.Errorf("got %q, %v; want %q", got, e.Err(), want)
	}
	e.Expand("${NOT_SET_ANYWHERE}${EMPTY}${EMPTY}")
	if err := e.Err(); err == nil || err.Error() != "not set in the environment: EMPTY, NOT_SET_ANYWHERE" {
		t.Errorf("got %v", err)
	}
}

func TestConceal(t *testing.T) {
	t.Setenv("TOKEN", "open sesame")
	t.Setenv("URL", "https://me:pw@example.com/hidden/?a=b")
	t.Setenv("SHORT", "1")
	var e Expansion
	e.Expand("${TOKEN}${URL}${SHORT}")
	const want = "1 ${TOKEN} ${TOKEN} ${TOKEN} ${URL}/responses"
	if got := e.Conceal("1 open sesame open+sesame open%20sesame https://example.com/hidden/responses"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
