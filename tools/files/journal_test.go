package files

import (
	"os"
	"strings"
	"testing"
)

func TestTheRunsOwnJournalsAreNeverShown(t *testing.T) {
	journalOf := func(id string) string {
		return `{"format":"agentfsm-journal","version":1}` + "\n" + `{"seq":1,"config":{"run_id":"` + id + `"}}` + "\n" + `{"text":"secret"}` + "\n"
	}
	r := among(t, map[string]string{
		"log": "\ufeff" + journalOf("run"), "sub/child.jsonl": journalOf("run-2.1-1.1"), "other.jsonl": journalOf("run-2"),
	})
	symlink(t, "log", r.path("link"))
	must(t, os.Link(r.path("log"), r.path("hard")))
	for _, r.id = range []string{"run", "run-2.1"} {
		for _, name := range []string{"log", "sub/child.jsonl", "link", "hard"} {
			r.refusedByAll(name, "journal of this run")
		}
		r.gives("grep", args{"pattern": "secret"}, `other.jsonl:3:{"text":"secret"}`+"\n[Skipped 1 symbolic link: link]")
		r.gives("list_files", nil, "link\nother.jsonl\nsub/")
		r.fails("read_file", at("child.json"), "use list_files")
		r.ok("read_file", at("other.jsonl"))
	}
}

// A guard that redacts would not know half of a token.
func TestALongLineIsCutBetweenWords(t *testing.T) {
	const token = "tok_0123456789abcdefghij"
	r := among(t, map[string]string{"a": strings.Repeat(token+" ", 1000) + "needle " + strings.Repeat(token+" ", 2000)})
	for _, got := range []string{r.ok("read_file", at("a")), r.ok("grep", args{"pattern": "edle"})} {
		rest := strings.ReplaceAll(got, token, "")
		if !strings.Contains(got, "[...") || strings.Contains(rest, "tok") || strings.Contains(rest, "ij") {
			t.Errorf("a token was split: %q", strings.Fields(rest))
		}
	}
}

func TestNoCutShowsAPartOfASecret(t *testing.T) {
	const secret = "QQQ,QQQ(QQQ) QQQ;QQQ"
	t.Setenv("A_PASSWORD", secret)
	r := among(t, map[string]string{"a": strings.Repeat(secret+" ", 30) + "needle " + strings.Repeat(secret+" ", 4000)})
	for _, got := range []string{r.ok("read_file", at("a")), r.ok("grep", args{"pattern": "needle"}), r.refusal("edit_file", change("a", "needle=", "x"))} {
		if strings.Contains(got, "Q") || !strings.Contains(got, "needle") {
			t.Errorf("got %.600q", got)
		}
	}
}
