package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/llm"
)

func newHandler(c *chats) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /runs/{id}", handle(c.say))
	mux.HandleFunc("POST /runs/{id}/approve", handle(func(ctx context.Context, id string, m message, stream fsm.Option) (*fsm.Result, error) {
		return c.resume(ctx, id, fsm.WithDecision(m.text, fsm.Approve()), stream)
	}))
	mux.HandleFunc("GET /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		if result, err := c.standing(r.Context(), r.PathValue("id")); err != nil {
			refuse(w, err)
		} else {
			send(w, line{Result: result})
		}
	})
	mux.HandleFunc("DELETE /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		if _, err := c.store.Delete(r.Context(), r.PathValue("id")); err != nil {
			refuse(w, err)
		}
	})
	// Without this, any web page could approve calls through a visitor's browser.
	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, 2*llm.MaxAttachment))
}

// line is one line of a response, which is JSON Lines.
type line struct {
	Text    string      `json:"text,omitempty"`
	Discard bool        `json:"discard,omitempty"` // drop the text of the reply so far
	Result  *fsm.Result `json:"result,omitempty"`
	Moved   bool        `json:"moved,omitempty"` // another process will finish the turn
	Error   string      `json:"error,omitempty"`
}

func send(w http.ResponseWriter, l line) {
	w.Header().Set("Content-Type", "application/jsonl")
	// A client that has gone can ask for the answer later.
	_ = json.NewEncoder(w).Encode(l)
	_ = http.NewResponseController(w).Flush()
}

// action acts on a chat. It has a result if it drove a turn.
type action func(ctx context.Context, id string, m message, stream fsm.Option) (*fsm.Result, error)

var validID = regexp.MustCompile(`^[\w-]{1,64}$`)

func handle(act action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		m, err := readMessage(r)
		switch {
		case !validID.MatchString(r.PathValue("id")):
			err = errors.New("the id must be 1 to 64 letters, digits, _ and -")
		case err == nil && strings.TrimSpace(m.text) == "" && len(m.attachments) == 0:
			err = errors.New("the message is empty")
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		// A broken connection must not cancel a refund.
		ctx := context.WithoutCancel(r.Context())
		began := false
		result, err := act(ctx, r.PathValue("id"), m, fsm.WithObserver(func(_ context.Context, o fsm.Observation) {
			began = true
			if o.Kind == fsm.ObserveText || o.Kind == fsm.ObserveDiscard {
				send(w, line{Text: o.Text, Discard: o.Kind == fsm.ObserveDiscard})
			}
		}))
		switch {
		case err != nil && (result == nil || !began):
			refuse(w, err)
		case result == nil:
			w.WriteHeader(http.StatusAccepted)
		case err == nil || errors.Is(err, fsm.ErrDrained):
			send(w, line{Result: result, Moved: err != nil})
		default:
			send(w, line{Result: result, Error: err.Error()})
		}
	}
}

// readMessage takes a form with a text and files, or else the whole body for the text.
func readMessage(r *http.Request) (message, error) {
	form, err := r.MultipartReader()
	if err != nil {
		text, err := io.ReadAll(r.Body)
		return message{text: string(text)}, err
	}
	var m message
	for {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			return m, nil
		}
		if err != nil {
			return message{}, err
		}
		if part.FileName() == "" {
			text, err := io.ReadAll(part)
			if err != nil {
				return message{}, err
			}
			m.text += string(text)
			continue
		}
		attachment, err := llm.ReadAttachment(part.FileName(), part)
		if err != nil {
			return message{}, err
		}
		m.attachments = append(m.attachments, attachment)
	}
}

func refuse(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, errNoChat), errors.As(err, new(*fsm.NotWaitingError)):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, journal.ErrLocked):
		http.Error(w, "the chat is busy; try again", http.StatusConflict)
	default:
		log.Print(err)
		http.Error(w, "the chat cannot go on", http.StatusInternalServerError)
	}
}
