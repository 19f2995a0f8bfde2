package proxy

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
)

// exchange is one request of a client, and the one reply that it gets. The upstream
// may be asked several times for that.
type exchange struct {
	*Handler
	client  *replyWriter
	request *http.Request // as it is addressed to the upstream
	asked   dialect.Options
	body    keptBody
	cursor  *track.Cursor
	// isStep is set if the request is a step of its run, and not for a summary or a title.
	isStep bool
	rounds int // how often the upstream has been asked
	// hidden holds the earlier rounds, as the model saw them.
	hidden []string
	added  time.Duration
}

// timeSince counts time that the proxy itself has taken.
func (e *exchange) timeSince(start time.Time) { e.added += time.Since(start) }

// answer replies to a request that has been read.
func (e *exchange) answer() error {
	defer e.body.release()
	defer func() { e.options.OnRequest(e.added) }()
	switch {
	case e.isStep && (e.cursor.Held() != nil || e.cursor.Waits()):
		return e.wait()
	case e.isStep && e.cursor.Halt() != nil:
		return e.halted()
	}
	resp, err := e.send(false)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }() // All that matters has been read.
	e.client.status = resp.StatusCode
	e.client.header = resp.Header
	answer, err := e.read(resp, e.client)
	if err != nil || e.request.Context().Err() != nil {
		return e.endUnread(answer, err)
	}
	return e.settle(answer)
}

// send asks the upstream, with the hidden rounds at the end of the history. The phase can
// change between two rounds, so its tools are hidden anew each time.
func (e *exchange) send(requireCall bool) (*http.Response, error) {
	body := e.body
	isHidden := func(tool string) bool { return e.options.Policy.Workflow.Hides(e.cursor.Phase(), tool) }
	hides := e.isStep && !e.options.Watch && slices.ContainsFunc(e.asked.Tools, isHidden)
	if hides || len(e.hidden) > 0 {
		data, err := io.ReadAll(body.open())
		if err != nil {
			return nil, err
		}
		data = e.asked.ForUpstream(e.asked.API.Extended(data, nil, e.hidden))
		if requireCall {
			data = e.asked.RequiringCall(data)
		}
		if hides {
			data = e.asked.WithoutTools(data, isHidden)
		}
		body = inMemory(data)
	}
	r := e.request.Clone(e.request.Context())
	r.GetBody = func() (io.ReadCloser, error) { return body.open(), nil }
	r.Body = body.open()
	r.ContentLength = body.size
	r.TransferEncoding = nil
	r.Header.Del("Expect")
	r.Header.Del(runHeader)
	r.Header.Del(parentHeader)
	r.Header.Set("Accept-Encoding", "identity")
	if len(e.hidden) > 0 {
		r.Header.Del("Idempotency-Key") // It would bring the first reply back.
	}
	e.rounds++
	resp, err := e.transport.RoundTrip(r)
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	text, _ := readBody(resp.Body, resp.ContentLength) // A part of it says as much.
	_ = resp.Body.Close()
	return nil, &upstreamError{resp.StatusCode, resp.Header, text}
}

// upstreamError is an error status of the upstream, which the client is given as it is.
type upstreamError struct {
	status int
	header http.Header
	body   []byte
}

func (u *upstreamError) Error() string {
	return "the upstream answered with status " + strconv.Itoa(u.status) + ": " + wire.ParseFault(u.body).Error()
}

// read reads a reply, and passes a stream on to sink unless that is nil. With an error, the
// answer still has all that the client would have to be sent.
func (e *exchange) read(resp *http.Response, sink dialect.Sink) (*dialect.Answer, error) {
	var body []byte
	err := checkEncoding(resp.Header)
	// If the server does not say what it sends, the request does.
	kind := resp.Header.Get("Content-Type")
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices:
		err = errors.New("it is a redirect, which leads a client past the proxy; make its target the upstream")
	case err != nil:
	case strings.Contains(kind, e.asked.API.StreamType) || e.asked.Stream && !strings.Contains(kind, "json"):
		if sink != nil {
			_, _ = sink.Write(nil) // The head goes out at once, however long the first event takes.
		}
		return dialect.ReadStream(e.asked, resp.Body, sink, e.strict)
	default:
		if body, err = readBody(resp.Body, resp.ContentLength); err == nil {
			return dialect.Decode(e.asked, body)
		}
	}
	return &dialect.Answer{Held: body, Rest: bufio.NewReader(resp.Body)}, err
}

// endUnread ends a reply that broke off, reported an error, or made no sense.
func (e *exchange) endUnread(answer *dialect.Answer, cause error) error {
	_, reported := errors.AsType[*wire.Fault](cause)
	brokeOff := errors.Is(cause, dialect.ErrBroken)
	switch {
	case e.request.Context().Err() != nil, e.strict && brokeOff:
		return errBrokenOff
	case e.strict && reported && answer.Fault != nil:
		return e.client.end(answer.Fault, nil) // It goes without the calls that were never judged.
	case e.strict || !reported && !brokeOff: // The client can read the server's error itself.
		if err := e.unguarded("reply", cause); err != nil {
			return err
		}
	}
	return e.client.end(answer.Held, answer.Rest)
}
