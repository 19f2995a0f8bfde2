//go:build unix

package cli_test

import "testing"

func TestVersion2Config(t *testing.T) { stored(t, "v2").wantConfig("config.yaml") }

// The rules must still know the sub-agent's file, and the word in the prompt.
func TestVersion2JournalResumesWithItsHistory(t *testing.T) {
	f := stored(t, "v2")
	f.wait(f.start("replay", "command.jsonl", "--verify"), 0)
	f.wait(f.start("view", "command.jsonl", "-o", "command.html"), 0)
	result := f.wait(f.start("resume", "command.jsonl", "--approve", "--json"), 0)
	if result.Phase != "report" || result.Final != "It is searched." || result.Nudges != 1 || f.read("c.txt") != "" {
		t.Errorf("got %+v", result)
	}
}
