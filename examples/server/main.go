// Command server is a support chat over HTTP. It streams text, takes screenshots, lets
// the customer keep typing, and pauses for approval. Any process that shares its folder
// can go on with a chat.
//
//	go run ./examples/server -addr 127.0.0.1:8080 -dir /tmp/runs &
//	curl -N 127.0.0.1:8080/runs/r1 -F 'text=Refund order 7.' -F file=@broken.png
//	curl -N 127.0.0.1:8080/runs/r1 -d 'To my card, please.'
//	curl -N 127.0.0.1:8080/runs/r1/approve -d 1.1
//
// A message that starts a turn is answered with that turn, as JSON Lines. One that finds
// a turn at work, or waiting for approval, joins it and is answered with 202.
//
// It has no authentication: put yours in front of it, and keep customers from /approve.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/agentfsm/agentfsm/llm"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "where to listen")
	dir := flag.String("dir", "runs", "the folder for journals")
	flag.Parse()
	log.Fatal(serve(*addr, *dir))
}

func serve(addr, dir string) error {
	// For a real model, use openai.New(name, openai.WithStreaming(true)).
	agent, err := newAgent(llm.ModelFunc(standIn))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	return (&http.Server{Handler: newHandler(agent, dir), ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
}
