// Fakemodel runs a command with a scripted model in place of OpenAI's and
// Anthropic's servers, so that an agent can be tried with no key:
//
//	fakemodel SCRIPT COMMAND...
package main

import (
	"errors"
	"log"
	"os"
	"os/exec"

	"github.com/agentfsm/agentfsm/llm/llmtest"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: fakemodel SCRIPT COMMAND...")
	}
	err := run(os.Args[1], os.Args[2:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(script string, command []string) error {
	model, err := llmtest.Load(script)
	if err != nil {
		return err
	}
	server := llmtest.NewServer(model)
	defer server.Close()

	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(),
		"OPENAI_BASE_URL="+server.URL+"/v1", "OPENAI_API_KEY=none",
		"ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=none",
		"GOOGLE_GEMINI_BASE_URL="+server.URL, "GEMINI_API_KEY=none", "OLLAMA_HOST="+server.URL)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
