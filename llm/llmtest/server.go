package llmtest

import (
	"cmp"
	"context"
	"crypto/sha256"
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
	// read rebuilds the request's conversation, and checks it.
	read()
	whole(llm.Reply) object
	// A stream is begin, text for each piece, and end.
	begin()
	text(delta string)
	end(llm.Reply)
}

// serving is one request, and what every dialect needs to answer it.
type serving struct {
	request
	conversation
	w      http.ResponseWriter
	header http.Header // the request's
	// id tells this request's reply from others.
	id string
	// lines is set if a stream is lines of JSON, and idless if a call needs no id.
	lines, idless bool
	// talking is set once a stream has had text.
	talking bool
}

type object = map[string]any

// thought is all that the server ever reasons.
const thought = "Let me think."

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
	x := &serving{w: w, header: r.Header, id: strconv.Itoa(index + 1), conversation: conversation{ids: map[string]bool{}}}
	x.decode(body, &x.request)
	status := http.StatusBadRequest
	d := x.route(r.Method + " " + r.URL.Path)
	if d == nil {
		status = http.StatusNotFound
		x.fault = fmt.Errorf("no route for %s %s", r.Method, r.URL.Path)
	} else {
		x.read(d)
	}
	if x.fault == nil {
		x.answer(r.Context(), s.model, d)
		return
	}
	s.mu.Lock()
	s.received[index].Rejection = x.fault.Error()
	s.mu.Unlock()
	writeError(w, &llm.Error{Status: status, Message: x.fault.Error()})
}

var geminiRoute = regexp.MustCompile(`^POST /v1(?:beta)?/models/([^/]+):(g|streamG)enerateContent$`)

// route returns the dialect for a method and path, and fills in what they say of the request.
func (x *serving) route(target string) dialect {
	if found := geminiRoute.FindStringSubmatch(target); found != nil {
		x.Model = found[1]
		x.Stream = new(found[2] == "streamG")
		x.idless = true
		return geminiDialect{x}
	}
	switch target {
	case "POST /api/chat":
		x.Stream = cmp.Or(x.Stream, new(true))
		x.lines = true
		return ollamaDialect{x}
	case "POST /chat/completions", "POST /v1/chat/completions":
		return chatDialect{x}
	case "POST /responses", "POST /v1/responses":
		return responsesDialect{x}
	case "POST /v1/messages":
		return &messagesDialect{serving: x, signed: sha256.New(), serverCalls: map[string]bool{}}
	}
	return nil
}

func (x *serving) read(d dialect) {
	d.read()
	x.require(x.Model != "", "the request names no model")
	x.require(len(x.req.Messages) > 0, "the request has no messages")
	x.requireResults()
	x.readSettings()
}

func (x *serving) streams() bool { return x.Stream != nil && *x.Stream }

// answer starts a stream with its first text, so that an error before that has its
// status, and one after it arrives inside the 200.
func (x *serving) answer(ctx context.Context, model llm.Model, d dialect) {
	var said strings.Builder
	begin := sync.OnceFunc(d.begin)
	say := func(delta string) {
		if delta != "" {
			begin()
			said.WriteString(delta)
			d.text(delta)
			x.talking = true
		}
	}
	if x.streams() {
		x.req.OnText = say
	}
	reply, err := model.Complete(ctx, x.req)
	reply.Calls = slices.Clone(reply.Calls)
	for i, c := range reply.Calls {
		if c.ID == "" && !x.idless {
			reply.Calls[i].ID = fmt.Sprintf("call_%s_%d", x.id, i)
		}
	}
	switch {
	case err != nil && !x.talking:
		writeError(x.w, err)
	case err != nil:
		_, body := errorBody(err)
		x.send(body)
	case !x.streams():
		writeJSONBody(x.w, http.StatusOK, d.whole(reply))
	default:
		if rest, ok := strings.CutPrefix(reply.Text, said.String()); ok {
			say(rest)
		}
		begin()
		d.end(reply)
	}
}

// send writes one event, whose name is its type if it has one.
func (x *serving) send(event object) {
	contentType, frame := "text/event-stream", "data: %s\n\n"
	if x.lines {
		contentType, frame = "application/x-ndjson", "%s\n"
	} else if name, ok := event["type"].(string); ok {
		frame = "event: " + name + "\n" + frame
	}
	x.w.Header().Set("Content-Type", contentType)
	fmt.Fprintf(x.w, frame, encode(event))
	_ = http.NewResponseController(x.w).Flush() // the client has gone
}

// stopWord says why a reply ended. words are an API's for the unusual ends, if it has them.
func stopWord(reply llm.Reply, words map[llm.Stop]string, withCalls, ordinary string) string {
	if len(reply.Calls) > 0 {
		ordinary = withCalls
	}
	return cmp.Or(words[reply.Stop], ordinary)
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
