package proxy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/agentfsm/agentfsm/internal/wire"
)

// readBody returns what it has read even if there is an error.
func readBody(r io.Reader, length int64) ([]byte, error) {
	if length > wire.MaxEvent {
		return nil, wire.ErrTooLarge
	}
	var body bytes.Buffer
	body.Grow(int(max(length, 0)) + bytes.MinRead)
	_, err := body.ReadFrom(io.LimitReader(r, wire.MaxEvent+1))
	if body.Len() > wire.MaxEvent {
		err = wire.ErrTooLarge
	}
	return body.Bytes(), err
}

func checkEncoding(header http.Header) error {
	encoding := header.Get("Content-Encoding")
	if encoding == "" || strings.EqualFold(encoding, "identity") {
		return nil
	}
	return fmt.Errorf("it is compressed with %q", encoding)
}

// rejoined returns a body of which the start has been read already.
func rejoined(start []byte, rest io.ReadCloser) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), rest), rest}
}

// These bound the bytes of the requests that are being read, and of those that are
// kept in memory afterwards.
const (
	bodiesBeingRead = 8 << 20
	bodiesInMemory  = 8 << 20
)

// bodyKeeper keeps requests until their replies are over, since a nudge has to send
// them again. When many are open at once, the later ones wait in temporary files.
type bodyKeeper struct {
	reading  *semaphore.Weighted
	inMemory atomic.Int64
}

// awaitRoom lets a burst of long requests be read a few at a time. No request takes
// much of the room, so that a slow client holds nobody up.
func (k *bodyKeeper) awaitRoom(r *http.Request) (done func(), err error) {
	size := min(max(r.ContentLength, 0), bodiesBeingRead/16)
	return func() { k.reading.Release(size) }, k.reading.Acquire(r.Context(), size)
}

type keptBody struct {
	data    io.ReaderAt
	size    int64
	release func()
}

func (k *bodyKeeper) keep(body []byte) keptBody {
	size := int64(len(body))
	if k.inMemory.Load()+size > bodiesInMemory {
		if kept, err := keepInFile(body); err == nil {
			return kept
		}
	}
	k.inMemory.Add(size)
	return keptBody{bytes.NewReader(body), size, func() { k.inMemory.Add(-size) }}
}

func keepInFile(body []byte) (keptBody, error) {
	file, err := os.CreateTemp("", "agentfsm-request-")
	if err != nil {
		return keptBody{}, err
	}
	// Where an open file can be removed, not even a crash leaves it behind.
	removed := os.Remove(file.Name()) == nil
	release := func() {
		_ = file.Close() // nothing in it is needed any more
		if !removed {
			_ = os.Remove(file.Name())
		}
	}
	if _, err := file.Write(body); err != nil {
		release()
		return keptBody{}, err
	}
	return keptBody{file, int64(len(body)), release}, nil
}

func inMemory(body []byte) keptBody {
	return keptBody{data: bytes.NewReader(body), size: int64(len(body))}
}

func (b keptBody) open() io.ReadCloser { return io.NopCloser(io.NewSectionReader(b.data, 0, b.size)) }
