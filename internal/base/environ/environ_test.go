package environ

import (
	"testing"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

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

func TestSecrets(t *testing.T) {
	folder := t.TempDir()
	for name, value := range map[string]string{
		"OPENAI_API_KEY": "sk-short1", "GATEWAY": "gw-short1", "PGPASSWORD": `a"long/pass word`, "my_token": "0123456789ab", "A_SECRET": "pässword<&>😀",
		"DB_PASSWORD": "postgres", "ANTHROPIC_API_KEY": "postgres", "KEY_PATH": folder, "KEY_NAME": "OPENAI_API_KEY", "OTHER": "a plain long value",
		"SIGNING_KEY": "-----BEGIN PRIVATE KEY-----\nAAAAAAAAAAAAAAAA\n-----END PRIVATE KEY-----\n",
	} {
		t.Setenv(name, value)
	}
	Secrets()
	MarkKey("gateway")
	m := Secrets()
	for text, want := range map[string]string{
		`p\u00e4ssword<&>\ud83d\ude00 pässword\u003c\u0026\u003e😀`: "[masked secret A_SECRET] [masked secret A_SECRET]",
		"sk-short1 gw-short1 x0123456789abc":                       "[masked secret OPENAI_API_KEY] [masked secret GATEWAY] x[masked secret my_token]c",
		`a\"long/pass word a%22long%2Fpass+word`:                   "[masked secret PGPASSWORD] [masked secret PGPASSWORD]",
		"1\t-----BEGIN PRIVATE KEY-----\n2\tAAAAAAAAAAAAAAAA":      "1\t-----BEGIN PRIVATE KEY-----\n2\t[masked secret SIGNING_KEY]",
		"postgres, OPENAI_API_KEY, a plain long value, " + folder:  "postgres, OPENAI_API_KEY, a plain long value, " + folder,
	} {
		if got := m.Hide(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
	const hidden = `{ "a" : ["[masked secret PGPASSWORD]!", 1.0], "b":"\u00e9"}`
	if got := m.HideJSON(`{ "a" : ["a\u0022long\/pass word!", 1.0], "b":"\u00e9"}`); got != hidden {
		t.Errorf("got %s", got)
	}
	if got := m.RestoreJSON(hidden); got != `{ "a" : ["a\"long/pass word!", 1.0], "b":"\u00e9"}` {
		t.Errorf("got %s", got)
	}
	if text.MaskIn(hidden) != "[masked secret PGPASSWORD]" || text.MaskIn("[secret manager](link)") != "" {
		t.Error("marks are not told from other text")
	}
}
