// Command agentfsm runs, resumes, replays and draws LLM agents.
package main

import (
	"os"

	"github.com/agentfsm/agentfsm/internal/command/cli"
)

func main() { os.Exit(cli.Main()) }
