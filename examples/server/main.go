// Command server is a support chat over HTTP. It streams text, takes screenshots, lets
// the customer keep typing, and pauses for approval. Any number of its processes can
// share a PostgreSQL database, or on one machine a folder.
//
//	go run ./examples/server -addr 127.0.0.1:8080 -dir /tmp/runs &
//	curl -N 127.0.0.1:8080/runs/r1 -F 'text=Refund order 7.' -F file=@broken.png
//	curl -N 127.0.0.1:8080/runs/r1 -d 'To my card, please.'
//	curl -N 127.0.0.1:8080/runs/r1/approve -d 1.1
//	curl 127.0.0.1:8080/runs/r1
//	curl -X DELETE 127.0.0.1:8080/runs/r1
//
// A message that starts a turn is answered with that turn, as JSON Lines. One that finds
// a turn at work in this process, or waiting for approval, joins it and is answered
// with 202. If another process has the turn, the answer is 409.
//
// On SIGTERM the server drains. A turn that is cut short ends on a line with "moved",
// and another process finishes it. GET then has the answer.
//
// It has no authentication: put yours in front of it, and keep customers from /approve.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/fsm/journal/postgres"
	"github.com/agentfsm/agentfsm/llm"
)

var (
	addr  = flag.String("addr", "127.0.0.1:8080", "where to listen")
	dir   = flag.String("dir", "runs", "the folder for journals, unless $DATABASE_URL names a PostgreSQL database")
	sweep = flag.Duration("sweep", 5*time.Second, "how often to look for turns that another process has left")
)

func main() {
	flag.Parse()
	// For a real model, use openai.New(name, openai.WithStreaming(true)).
	if err := run(llm.ModelFunc(standIn), func(order int) { log.Printf("paid for order %d", order) }); err != nil {
		log.Fatal(err)
	}
}

func run(model llm.Model, pay func(order int)) error {
	running, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var store journal.Store = journal.Folder(*dir)
	if url := os.Getenv("DATABASE_URL"); url != "" {
		db, err := postgres.Open(running, url)
		if err != nil {
			return err
		}
		defer db.Close()
		store = db
	}
	group, running := errgroup.WithContext(running)
	agent, err := newAgent(model, pay, fsm.WithDrain(running.Done()))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	c := newChats(agent, store)
	server := &http.Server{Handler: newHandler(c), ReadHeaderTimeout: 10 * time.Second}
	group.Go(func() error {
		if err := server.Serve(listener); running.Err() == nil {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-running.Done()
		return server.Shutdown(context.Background())
	})
	c.finishStopped(running, *sweep)
	return group.Wait()
}
