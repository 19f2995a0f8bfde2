package trial_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestPlainAgent runs an agent that is not ours on each task, alone and under wrap.
func TestPlainAgent(t *testing.T) {
	r := realRunner(t)
	baseURL := cache{r.baseURL, cmp.Or(os.Getenv("AGENTFSM_TEST_CACHE"), t.TempDir())}.serve(t)
	script, err := filepath.Abs("testdata/plain_agent.py")
	if err != nil {
		t.Fatal(err)
	}
	var tried, solvedAlone, solvedWrapped int
	for _, k := range loadTasks(t) {
		t.Run(k.Name, func(t *testing.T) {
			attempt := func(words ...string) (solved bool, code int, report string) {
				words = append(words, "python3", script, r.model, k.Prompt)
				cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
				cmd.Dir = k.setUp(t)
				cmd.Env = append(os.Environ(), "OPENAI_BASE_URL="+baseURL, "ANTHROPIC_BASE_URL="+baseURL, "GOOGLE_GEMINI_BASE_URL="+baseURL, "OLLAMA_HOST="+baseURL)
				out, err := cmd.CombinedOutput()
				if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
					t.Fatal(err)
				}
				_, report, _ = strings.Cut(string(out), "agentfsm: 1 conversation, ")
				report, _, _ = strings.Cut(report, "\n")
				return passes(t, cmd.Dir), cmd.ProcessState.ExitCode(), report
			}
			alone, aloneCode, _ := attempt()
			wrapped, code, report := attempt(r.binary, "wrap", "--journals", t.TempDir(), "--check", checkCommand, "--")
			tried++
			if alone {
				solvedAlone++
			}
			if wrapped {
				solvedWrapped++
			}
			fmt.Printf("%s: alone %t (exit %d), wrapped %t (exit %d; %s)\n", k.Name, alone, aloneCode, wrapped, code, report)
			if code == 0 && !wrapped {
				t.Error("wrap exits with 0, and the check fails")
			}
		})
	}
	fmt.Printf("of %d tasks, %d are solved alone and %d under wrap\n", tried, solvedAlone, solvedWrapped)
	if solvedWrapped < solvedAlone {
		t.Error("the agent does worse under wrap")
	}
}
