//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal/postgres"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/states"
)

// pair is two processes on one database, behind a balancer that picks either.
type pair struct {
	*testing.T
	dir, database string
	processes     [2]*exec.Cmd
	urls          [2]atomic.Value
	moved         atomic.Int64
}

func newPair(t *testing.T) *pair {
	p := &pair{T: t, dir: t.TempDir(), database: devserver.Postgres(t)}
	p.start(0)
	p.start(1)
	return p
}

func (p *pair) start(i int) {
	process, url := otherProcess(p.T, p.dir, p.database)
	p.processes[i] = process
	p.urls[i].Store(url)
}

// askOnce returns the response's status, which is 0 if there was none, and its last line.
func (p *pair) askOnce(i int, method, path, body string) (status int, last line) {
	request, _ := http.NewRequest(method, p.urls[i].Load().(string)+path, strings.NewReader(body))
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, last
	}
	defer func() { _ = response.Body.Close() }()
	for dec := json.NewDecoder(response.Body); last.Result == nil && dec.Decode(&last) == nil; {
	}
	return response.StatusCode, last
}

// ask tries again while no process takes the request.
func (p *pair) ask(method, path, body string) line {
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		status, last := p.askOnce(rand.N(2), method, path, body)
		if status != 0 && status != http.StatusConflict || time.Since(start) > time.Minute {
			if status != http.StatusOK || last.Error != "" {
				p.Errorf("%s %s %q: got %d and %+v", method, path, body, status, last)
			}
			return last
		}
	}
}

// turn posts a message or an approval, and returns where the chat comes to rest.
func (p *pair) turn(chat, action, body string) fsm.Result {
	last := p.ask("POST", chat+action, body)
	if last.Moved {
		p.moved.Add(1)
	}
	return p.atRest(chat, last)
}

func (p *pair) atRest(chat string, last line) fsm.Result {
	for start := time.Now(); last.Result != nil && time.Since(start) < time.Minute; last = p.ask("GET", chat, "") {
		if last.Result.State.Ended() || len(last.Result.Waiting) > 0 {
			return *last.Result
		}
		time.Sleep(20 * time.Millisecond)
	}
	p.Errorf("%s did not come to rest: %+v", chat, last)
	return fsm.Result{}
}

func (p *pair) paid() []string {
	ledger, _ := os.ReadFile(filepath.Join(p.dir, "paid"))
	return slices.Sorted(strings.FieldsSeq(string(ledger)))
}

// refund takes a chat through one refund, and reports whether all went well.
func (p *pair) refund(chat string, order int64) bool {
	result := p.turn(chat, "", fmt.Sprintf("Refund order %d.", order))
	if len(result.Waiting) == 1 {
		result = p.turn(chat, "/approve", result.Waiting[0].ID)
	}
	if want := fmt.Sprintf("Order %d is refunded.", order); result.State != states.Done || result.Answer != want {
		p.Errorf("%s ended on %+v, want %q", chat, result, want)
	}
	return !p.Failed()
}

func TestRollingRestarts(t *testing.T) {
	restarts := 10
	if os.Getenv("AGENTFSM_TEST_FULL") != "" {
		restarts = 100
	}
	const customers, refundsInAChat = 8, 3
	p := newPair(t)
	var orders, chats atomic.Int64
	var over atomic.Bool
	var load sync.WaitGroup
	for range customers {
		load.Go(func() {
			for !over.Load() && !t.Failed() {
				chat := fmt.Sprint("/runs/c", chats.Add(1))
				for i := 0; i < refundsInAChat && p.refund(chat, orders.Add(1)); i++ {
				}
			}
		})
	}
	for i := range restarts {
		time.Sleep(150 * time.Millisecond)
		_ = p.processes[i%2].Process.Signal(syscall.SIGTERM)
		if err := p.processes[i%2].Wait(); err != nil {
			t.Errorf("restart %d: %v", i, err)
		}
		p.start(i % 2)
	}
	over.Store(true)
	load.Wait()

	if paid := p.paid(); int64(len(paid)) != orders.Load() || len(slices.Compact(paid)) != len(paid) {
		t.Errorf("%d orders had these payments: %v", orders.Load(), p.paid())
	}
	store, err := postgres.Open(t.Context(), p.database)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	want := "configure" + strings.Repeat(" prompt reply approval start result reply", refundsInAChat)
	for i := range chats.Load() {
		records, err := store.Journal(fmt.Sprint("c", i+1)).Records(t.Context())
		var kinds []string
		for _, rec := range records {
			kinds = append(kinds, string(rec.Kind))
		}
		if got := strings.Join(kinds, " "); err != nil || got != want {
			t.Errorf("chat %d has the records %s (%v)", i+1, got, err)
		}
	}
	if p.moved.Load() == 0 {
		t.Error("no restart met a turn")
	}
	t.Logf("%d restarts, %d refunds, %d turns finished by another process", restarts, orders.Load(), p.moved.Load())
}

func TestALeaseDiesWithItsProcess(t *testing.T) {
	p := newPair(t)
	const chat = "/runs/killed"
	p.turn(chat, "", "Refund order 0.")
	go p.askOnce(0, "POST", chat+"/approve", "1.1")
	for start := time.Now(); len(p.paid()) == 0 && time.Since(start) < time.Minute; {
		time.Sleep(5 * time.Millisecond)
	}
	for _, method := range []string{"POST", "DELETE"} {
		if status, _ := p.askOnce(1, method, chat, "Hello?"); status != http.StatusConflict {
			t.Errorf("%s during another process's call: got %d", method, status)
		}
	}
	_ = p.processes[0].Process.Kill()
	if result := p.atRest(chat, p.ask("GET", chat, "")); !strings.Contains(result.Answer, "unknown") || len(p.paid()) != 1 {
		t.Errorf("got %+v, and the payments %v", result, p.paid())
	}
	p.ask("DELETE", chat, "")
	if status, _ := p.askOnce(1, "GET", chat, ""); status != http.StatusNotFound {
		t.Errorf("a deleted chat gives %d", status)
	}
}
