package proxy_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
	"github.com/agentfsm/agentfsm/proxy"
)

func Example() {
	// This model makes the same call for ever.
	upstream := llmtest.NewServer(llmtest.Script(llmtest.Call("status", "{}")))
	defer upstream.Close()
	dir, err := os.MkdirTemp("", "journals")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	store, err := proxy.Folder(dir)
	if err != nil {
		log.Fatal(err)
	}
	handler, err := proxy.New(proxy.Options{Upstream: upstream.URL, Store: store})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = handler.Close() }()
	server := httptest.NewServer(handler)
	defer server.Close()

	// This agent has no guards of its own.
	model := openai.New("any", openai.WithBaseURL(server.URL+"/v1"), openai.WithKey("none"))
	request := llm.Request{Tools: []llm.ToolSpec{{Name: "status"}}, Messages: []llm.Message{{Role: llm.User, Text: "Deploy it."}}}
	for calls := 0; ; calls++ {
		reply, err := model.Complete(context.Background(), request)
		if failure, ok := errors.AsType[*llm.Error](err); ok {
			_, message, _ := strings.Cut(failure.Message, ": ")
			fmt.Printf("After %d calls, status %d: %.31s\n", calls, failure.Status, message)
			return
		}
		request.Messages = append(request.Messages,
			llm.Message{Role: llm.Assistant, Calls: reply.Calls},
			llm.Message{Role: llm.Tool, Results: []llm.Result{{Text: "pending"}}})
	}
	// Output: After 6 calls, status 400: agentfsm halted this run (loop)
}
