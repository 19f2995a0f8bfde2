package llmtest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

// Server serves a model on loopback through Chat Completions, Responses, Anthropic
// Messages, Gemini's API and Ollama's, plain and streamed. It answers 400 to what a real server of
// that API is known to reject, and needs no key.
//
// The model is given the request's settings.
//
// To a request that asks for reasoning it adds some, and checks it when it comes
// back: Anthropic thinking is signed for the history before it, and a Responses
// reasoning item is tied to the item after it.
type Server struct {
	// URL is the base URL for every API. The OpenAI ones take it with or
	// without /v1.
	URL string

	model llm.Model
	http  *httptest.Server

	mu       sync.Mutex
	received []Received
}

// Received is one request to a [Server].
type Received struct {
	Path   string
	Header http.Header
	Body   []byte
	// Rejection says why the request did not reach the model, or is empty.
	Rejection string
}

// A dialect is the server's side of one API, for one request. It is written apart
// from the adapters' codecs, so that it can find their faults.
type dialect interface {
	// id tells this request's reply from others.
	id() string
	// parse checks the request and says whether it asks for a stream.
	parse(body []byte) (req llm.Request, stream bool, err error)
	whole(llm.Reply) object
	// A stream is begin, text for each piece, and end.
	begin(send sender)
	text(send sender, delta string)
	end(send sender, reply llm.Reply)
}

// serial counts a server's requests from 1.
type serial int

func (n serial) id() string { return strconv.Itoa(int(n)) }

type (
	object = map[string]any
	// sender writes one event, whose name is its type if it has one.
	sender func(data any)
)

// NewServer starts a server that answers from model. Close it when done.
func NewServer(model llm.Model) *Server {
	s := &Server{model: model}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	return s
}

// Close cancels the requests in flight and stops the server.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// Requests returns the requests so far, rejected ones included.
func (s *Server) Requests() []Received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

// Err returns every rejection so far as one error, or nil if there was none.
func (s *Server) Err() error {
	var errs []error
	for i, r := range s.Requests() {
		if r.Rejection != "" {
			errs = append(errs, fmt.Errorf("request %d to %s: %s", i+1, r.Path, r.Rejection))
		}
	}
	return errors.Join(errs...)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 256<<20))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	index := len(s.received)
	s.received = append(s.received, Received{Path: r.URL.Path, Header: r.Header.Clone(), Body: body})
	s.mu.Unlock()
	reject := func(status int, err error) {
		s.mu.Lock()
		s.received[index].Rejection = err.Error()
		s.mu.Unlock()
		writeError(w, &llm.Error{Status: status, Message: err.Error()})
	}
	d := route(r, serial(index+1))
	if d == nil {
		reject(http.StatusNotFound, fmt.Errorf("no route for %s %s", r.Method, r.URL.Path))
		return
	}
	req, stream, err := d.parse(body)
	if err == nil {
		req.Settings, err = settingsOf(body, req.Tools)
	}
	if err != nil {
		reject(http.StatusBadRequest, err)
	} else if stream {
		s.stream(w, r, d, req)
	} else if reply, err := s.model.Complete(r.Context(), req); err != nil {
		writeError(w, err)
	} else {
		writeJSONBody(w, http.StatusOK, d.whole(withIDs(reply, d)))
	}
}

var geminiPath = regexp.MustCompile(`^/v1(?:beta)?/models/([^/]+):(g|streamG)enerateContent$`)

func route(r *http.Request, n serial) dialect {
	if found := geminiPath.FindStringSubmatch(r.URL.Path); found != nil && r.Method == http.MethodPost {
		return &geminiDialect{serial: n, model: found[1], stream: found[2] == "streamG"}
	}
	switch r.Method + " " + r.URL.Path {
	case "POST /api/chat":
		return &ollamaDialect{serial: n}
	case "POST /chat/completions", "POST /v1/chat/completions":
		return &chatDialect{serial: n}
	case "POST /responses", "POST /v1/responses":
		return &responsesDialect{serial: n}
	case "POST /v1/messages":
		return &messagesDialect{serial: n, version: r.Header.Get("Anthropic-Version")}
	}
	return nil
}

// stream starts the response with the first text, so that an error before it has
// its status, and one after it arrives inside the 200.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, d dialect, req llm.Request) {
	contentType, frame := "text/event-stream", "data: %s\n\n"
	if _, lines := d.(*ollamaDialect); lines {
		contentType, frame = "application/x-ndjson", "%s\n"
	}
	send := func(data any) {
		if o, ok := data.(object); ok {
			if name, ok := o["type"]; ok && contentType == "text/event-stream" {
				fmt.Fprintf(w, "event: %s\n", name)
			}
			data = encode(o)
		}
		fmt.Fprintf(w, frame, data)
		_ = http.NewResponseController(w).Flush() // the client has gone
	}
	var said strings.Builder
	begin := sync.OnceFunc(func() {
		w.Header().Set("Content-Type", contentType)
		d.begin(send)
	})
	req.OnText = func(delta string) {
		if delta != "" {
			begin()
			said.WriteString(delta)
			d.text(send, delta)
		}
	}
	reply, err := s.model.Complete(r.Context(), req)
	switch {
	case err != nil && said.Len() == 0:
		writeError(w, err)
	case err != nil:
		_, body := errorBody(err)
		send(body)
	default:
		if rest, ok := strings.CutPrefix(reply.Text, said.String()); ok {
			req.OnText(rest)
		}
		begin()
		d.end(send, withIDs(reply, d))
	}
}

// withIDs gives an id to each call that has none, as all servers but Gemini's do.
func withIDs(reply llm.Reply, d dialect) llm.Reply {
	if _, without := d.(*geminiDialect); without {
		return reply
	}
	reply.Calls = slices.Clone(reply.Calls)
	for i := range reply.Calls {
		reply.Calls[i].ID = cmp.Or(reply.Calls[i].ID, fmt.Sprintf("call_%s_%d", d.id(), i))
	}
	return reply
}

// argumentsOf returns a call's arguments for an API that has them as an object. Those that
// are no JSON can only go as a string.
func argumentsOf(c llm.Call) jsontext.Value {
	if args := jsontext.Value(cmp.Or(c.Args, "{}")); args.IsValid() {
		return args
	}
	return encode(c.Args)
}

// halves splits arguments as a stream would.
func halves(s string) []string {
	runes := []rune(s)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}
