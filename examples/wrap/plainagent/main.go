// Plainagent stands for the agent that you already have: a bare loop around Chat
// Completions, which knows nothing of agentfsm. It can write hello.txt, and pretends
// to look up and refund orders.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
)

const (
	maxSteps = 50
	file     = "hello.txt"
	tools    = `[
		{"type": "function", "function": {"name": "read_hello", "parameters": {"type": "object"}}},
		{"type": "function", "function": {"name": "write_hello", "parameters": {"type": "object"}}},
		{"type": "function", "function": {"name": "get_order", "parameters": {"type": "object"}}},
		{"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}]`
)

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	Calls   []call `json:"tool_calls,omitempty"`
	CallID  string `json:"tool_call_id,omitempty"`
}

type call struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func main() {
	log.SetFlags(0)
	history := []message{{Role: "user", Content: "Write " + file + "."}}
	for step := 1; step <= maxSteps; step++ {
		reply, err := ask(history)
		if err != nil {
			log.Fatal(err)
		}
		if len(reply.Calls) == 0 {
			fmt.Println("answer:", reply.Content)
			return
		}
		history = append(history, reply)
		for _, c := range reply.Calls {
			result := runTool(c.Function.Name)
			fmt.Printf("%d %s: %s\n", step, c.Function.Name, result)
			history = append(history, message{Role: "tool", CallID: c.ID, Content: result})
		}
	}
	log.Fatalf("gave up after %d steps", maxSteps)
}

func runTool(name string) string {
	switch name {
	case "read_hello":
		data, err := os.ReadFile(file)
		if err != nil {
			return "cannot read " + file
		}
		return string(data)
	case "write_hello":
		if err := os.WriteFile(file, []byte("Hello."), 0o600); err != nil {
			return err.Error()
		}
		return "wrote " + file
	case "get_order":
		return `{"status": "delivered"}`
	case "refund":
		return "refunded"
	}
	return "no such tool"
}

func ask(history []message) (message, error) {
	server := os.Getenv("OPENAI_BASE_URL")
	if server == "" {
		return message{}, errors.New("OPENAI_BASE_URL is not set; run this under fakemodel")
	}
	body, err := json.Marshal(map[string]any{"model": "fake", "messages": history, "tools": json.RawMessage(tools)})
	if err != nil {
		return message{}, err
	}
	response, err := http.Post(server+"/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		return message{}, err
	}
	defer func() { _ = response.Body.Close() }()
	var completion struct {
		Choices []struct{ Message message }
		Error   struct{ Message string }
	}
	if err := json.NewDecoder(response.Body).Decode(&completion); err != nil || len(completion.Choices) == 0 {
		return message{}, fmt.Errorf("%s: %s", response.Status, completion.Error.Message)
	}
	return completion.Choices[0].Message, nil
}
