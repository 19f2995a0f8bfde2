package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
	"github.com/agentfsm/agentfsm/states"
)

// exchange is one request of a client, and the one reply that it gets. The upstream
// may be asked several times for that.
type exchange struct {
	*Handler
	request *http.Request
	asked   dialect.Options
	body    keptBody
	cursor  *track.Cursor // nil if the request is no step of a run
	aside   *track.Cursor // nil if it is one
	client  *clientStream // nil unless the reply is streamed
	rounds  int           // how often the upstream has been asked
	// hidden holds the earlier rounds, as the model saw them.
	hidden []string
	// held is set if the first round is a reply that has been judged, and waits for approval.
	held *track.Held
	// halt is the reason of the halt that a final message tells of, or "".
	halt  states.Reason
	added time.Duration
}

// timeSince counts time that the proxy itself has taken.
func (e *exchange) timeSince(start time.Time) { e.added += time.Since(start) }

func (e *exchange) end() {
	e.body.release()
	e.options.OnRequest(e.added)
}

// respond takes the upstream's first response, and returns the one for the client.
func (e *exchange) respond(resp *http.Response, err error) (*http.Response, error) {
	if err == nil && e.isStream(resp) {
		return e.stream(resp), nil
	}
	defer e.end()
	if err != nil || resp.StatusCode >= http.StatusBadRequest {
		return resp, err
	}
	answer, err := e.readPlain(resp)
	if err != nil {
		resp.Body = rejoined(answer.Held, resp.Body)
		if refused := e.unreadable(err); refused != nil {
			return nil, errors.Join(refused, resp.Body.Close())
		}
		return resp, nil
	}
	_ = resp.Body.Close() // it has been read to its end
	body, _, err := e.settle(answer)
	if failed, ok := errors.AsType[*upstreamError](err); ok {
		return failed.response(), nil
	} else if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	resp.ContentLength = int64(len(body))
	resp.Header.Set("Content-Length", strconv.Itoa(len(body)))
	nameHalt(resp.Header, e.halt)
	return resp, nil
}

func (e *exchange) send(body *io.SectionReader) (*http.Response, error) {
	body, err := e.withoutHiddenTools(body)
	if err != nil {
		return nil, err
	}
	r := e.request.Clone(e.request.Context())
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(body, 0, body.Size())), nil }
	r.Body, _ = r.GetBody()
	r.ContentLength = body.Size()
	r.TransferEncoding = nil
	r.Header.Del("Expect")
	r.Header.Del(runHeader)
	r.Header.Del(parentHeader)
	r.Header.Set("Accept-Encoding", "identity")
	if e.rounds > 0 {
		r.Header.Del("Idempotency-Key") // it would bring the first reply back
	}
	e.rounds++
	return e.transport.RoundTrip(r)
}

// withoutHiddenTools is applied to each request anew, since the phase can change
// between two rounds.
func (e *exchange) withoutHiddenTools(body *io.SectionReader) (*io.SectionReader, error) {
	hidden := func(tool string) bool { return e.options.Policy.Workflow.Hides(e.cursor.Phase(), tool) }
	if e.cursor == nil || e.options.Watch || !slices.ContainsFunc(e.asked.Tools, hidden) {
		return body, nil
	}
	data, err := io.ReadAll(body)
	return sectionOf(dialect.WithoutTools(e.asked, data, hidden)), err
}

// isStream reports whether a response is a stream that can be read. It goes by the
// request if the server does not say what it sends.
func (e *exchange) isStream(resp *http.Response) bool {
	kind := resp.Header.Get("Content-Type")
	streamed := strings.Contains(kind, e.asked.API.StreamType()) || e.asked.Stream && !strings.Contains(kind, "json")
	return streamed && resp.StatusCode < http.StatusMultipleChoices && checkEncoding(resp.Header) == nil
}

// readPlain returns an answer that holds what was read, even if there is an error.
func (e *exchange) readPlain(resp *http.Response) (*dialect.Answer, error) {
	if resp.StatusCode >= http.StatusMultipleChoices {
		return &dialect.Answer{}, errors.New("it is a redirect, which leads a client past the proxy; make its target the upstream")
	}
	if err := checkEncoding(resp.Header); err != nil {
		return &dialect.Answer{}, err
	}
	body, err := readBody(resp.Body, resp.ContentLength)
	if err != nil {
		return &dialect.Answer{Held: body}, err
	}
	return dialect.Decode(e.asked, body)
}

// unreadable says whether a reply that could not be read has to be refused.
func (e *exchange) unreadable(err error) *refusal {
	_, reported := errors.AsType[*wire.Fault](err)
	if !e.strict && (reported || e.request.Context().Err() != nil) {
		return nil // the client can read the server's error itself
	}
	return e.unguarded("reply", err)
}

// stream returns a response whose body is written while the upstream's is read.
func (e *exchange) stream(resp *http.Response) *http.Response {
	upstream := resp.Body
	reader, writer := io.Pipe()
	e.client = &clientStream{writer: writer, interval: e.keepAlive}
	done := make(chan struct{})
	trailer := http.Header{}
	go func() {
		defer close(done)
		err := e.relayStream(upstream)
		e.client.stopKeepAlive()
		e.end()
		nameHalt(trailer, e.halt)
		_ = upstream.Close() // all that matters has been read
		_ = writer.CloseWithError(err)
	}()
	resp.Body = streamBody{reader, done, func() { resp.Trailer = trailer }}
	resp.ContentLength = -1
	resp.Header.Del("Content-Length")
	return resp
}

// streamBody is a pipe whose Close waits for the writer to end.
type streamBody struct {
	*io.PipeReader
	done    <-chan struct{}
	atClose func()
}

func (b streamBody) Close() error {
	err := b.PipeReader.Close()
	<-b.done
	b.atClose()
	return err
}

// relayStream returns an error if the client's stream has to break off.
func (e *exchange) relayStream(upstream io.Reader) (err error) {
	// The server recovers only its own goroutines, and a store or a callback may panic.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a stream was cut off by a panic: %v", p)
			e.options.OnWarning(err)
		}
	}()
	answer, err := dialect.ReadStream(e.asked, upstream, e.client, e.strict)
	if e.request.Context().Err() != nil {
		return e.request.Context().Err()
	}
	if err != nil {
		return e.endUnread(answer, err)
	}
	closing, changed, err := e.settle(answer)
	e.client.stopKeepAlive()
	if err != nil {
		return e.client.Pass(e.errorEvent(err))
	}
	if err := e.client.Pass(closing); err != nil || changed {
		return err
	}
	_, err = answer.Rest.WriteTo(e.client.writer)
	return err
}

// endUnread ends a stream that broke off, reported an error, or made no sense.
func (e *exchange) endUnread(answer *dialect.Answer, cause error) error {
	e.client.stopKeepAlive()
	_, reported := errors.AsType[*wire.Fault](cause)
	broken, brokeOff := errors.AsType[*dialect.BrokenError](cause)
	if !reported && !brokeOff {
		if refused := e.unreadable(cause); refused != nil {
			e.options.OnWarning(refused)
			return e.client.Pass(e.errorEvent(refused))
		}
	}
	switch {
	case e.strict && reported:
		return e.client.Pass(answer.Fault) // without the calls that were never judged
	case e.strict:
		return cause
	}
	if err := e.client.Pass(answer.Held); err != nil {
		return err
	}
	if brokeOff && !errors.Is(broken, io.EOF) {
		return broken
	}
	_, err := answer.Rest.WriteTo(e.client.writer)
	return err
}

func (e *exchange) errorEvent(err error) []byte {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return e.asked.API.ErrorEvent(refused.code, refused.text())
	}
	return e.asked.API.ErrorEvent("agentfsm_upstream", "agentfsm: "+err.Error())
}

// askAgain sends the request with more items at the end of its history. The reply is
// read whole, since it has to be fitted to what the client has got so far.
func (e *exchange) askAgain(items []string, requireCall bool) (*dialect.Answer, error) {
	body, err := io.ReadAll(e.body.reader())
	if err == nil {
		body, err = dialect.Extended(e.asked.API, body, items)
	}
	if err != nil {
		return nil, err
	}
	if requireCall {
		body = dialect.RequiringCall(e.asked, body)
	}
	resp, err := e.send(sectionOf(dialect.ForUpstream(e.asked, body)))
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }() // all that matters has been read
	switch {
	case resp.StatusCode >= http.StatusBadRequest:
		text, _ := readBody(resp.Body, resp.ContentLength) // a part of it says as much
		return nil, &upstreamError{resp.StatusCode, resp.Header, text}
	case e.isStream(resp):
		return dialect.ReadStream(e.asked, resp.Body, nil, false)
	}
	return e.readPlain(resp)
}

// upstreamError is an error status in answer to a request of the proxy's own.
type upstreamError struct {
	status int
	header http.Header
	body   []byte
}

func (u *upstreamError) Error() string {
	return "the upstream answered with status " + strconv.Itoa(u.status) + ": " + wire.ParseFault(u.body).Error()
}

func (u *upstreamError) response() *http.Response {
	resp := ownResponse(u.status, "", u.body)
	resp.Header = u.header
	resp.Header.Del("Content-Length")
	return resp
}
