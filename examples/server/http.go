package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/llm"
)

func newHandler(agent *fsm.Agent, dir string) http.Handler {
	c := &chats{agent: agent, dir: dir, atWork: map[string]*turn{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /runs/{id}", handle(c.say))
	mux.HandleFunc("POST /runs/{id}/approve", handle(func(ctx context.Context, id string, m message, stream fsm.Option) (*fsm.Result, error) {
		return c.approve(ctx, id, m.text, stream)
	}))
	// Without this, any web page could approve calls through a visitor's browser.
	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, 2*llm.MaxAttachment))
}

// line is one line of a response, which is JSON Lines.
type line struct {
	Text    string      `json:"text,omitempty"`
	Discard bool        `json:"discard,omitempty"` // drop the text of the reply so far
	Result  *fsm.Result `json:"result,omitempty"`
	Error   string      `json:"error,omitempty"`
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
		send := func(l line) {
			w.Header().Set("Content-Type", "application/jsonl")
			// A client that has gone cancels the request's context, and so the run.
			_ = json.NewEncoder(w).Encode(l)
			_ = http.NewResponseController(w).Flush()
		}
		result, err := act(r.Context(), r.PathValue("id"), m, fsm.WithObserver(func(_ context.Context, o fsm.Observation) {
			if o.Kind == fsm.ObserveText || o.Kind == fsm.ObserveDiscard {
				send(line{Text: o.Text, Discard: o.Kind == fsm.ObserveDiscard})
			}
		}))
		switch {
		case result != nil && err != nil:
			send(line{Result: result, Error: err.Error()})
		case result != nil:
			send(line{Result: result})
		case err != nil:
			refuse(w, err)
		default:
			w.WriteHeader(http.StatusAccepted)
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
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, "there is no such chat", http.StatusNotFound)
	case errors.As(err, new(*fsm.NotWaitingError)):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, fs.ErrExist), errors.Is(err, journal.ErrLocked):
		http.Error(w, "the chat is busy; try again", http.StatusConflict)
	default:
		log.Print(err)
		http.Error(w, "the chat cannot go on", http.StatusInternalServerError)
	}
}
