package fsm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
)

// Journal keeps the records of one run. The package journal keeps them in a file,
// and [MemoryJournal] in memory. If the run has an [Inbox], Append may be called from
// a sender's goroutine, though never twice at once.
type Journal interface {
	// Append adds a record. It refuses one whose Seq is not the next, which is
	// what stops a second writer before its side effect. When it returns, the
	// record must outlive the process.
	Append(ctx context.Context, rec Record) error
	// Records returns all records, in order.
	Records(ctx context.Context) ([]Record, error)
	// Child returns the journal of the sub-agent behind a call, empty if it is
	// new. The caller closes it if it is an [io.Closer].
	Child(ctx context.Context, step, index int) (Journal, error)
}

// ErrJournal is wrapped by the error of a run that stopped, before its next side
// effect, because a record could not be appended. It can be resumed.
var ErrJournal = errors.New("the journal cannot be written")

// MemoryJournal is the [Journal] of a run that was given none. It goes to
// another process as JSON, sub-agents included. The zero value is empty, and it
// is safe for concurrent use.
type MemoryJournal struct {
	mu   sync.Mutex
	data memoryData
}

type memoryData struct {
	Version  int                       `json:"version"`
	Records  []*Record                 `json:"records"`
	Children map[string]*MemoryJournal `json:"children,omitempty"`
}

// FormatVersion is the version of the JSON form of records. Every earlier one is read too.
const FormatVersion = 2

// Append implements [Journal].
func (j *MemoryJournal) Append(_ context.Context, rec Record) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if due := len(j.data.Records) + 1; rec.Seq != due {
		return fmt.Errorf("record %d is due, not %d: the journal has another writer", due, rec.Seq)
	}
	j.data.Records = append(j.data.Records, &rec)
	return nil
}

// Records implements [Journal].
func (j *MemoryJournal) Records(context.Context) ([]Record, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	records := make([]Record, len(j.data.Records))
	for i, rec := range j.data.Records {
		records[i] = *rec
	}
	return records, nil
}

// Child implements [Journal].
func (j *MemoryJournal) Child(_ context.Context, step, index int) (Journal, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	id := callID(step, index)
	if j.data.Children == nil {
		j.data.Children = map[string]*MemoryJournal{}
	}
	if j.data.Children[id] == nil {
		j.data.Children[id] = new(MemoryJournal)
	}
	return j.data.Children[id], nil
}

// MarshalJSON implements [json.Marshaler].
func (j *MemoryJournal) MarshalJSON() ([]byte, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.data.Version = FormatVersion
	return json.Marshal(j.data)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (j *MemoryJournal) UnmarshalJSON(raw []byte) error {
	var data memoryData
	if err := json.Unmarshal(raw, &data); err != nil {
		return err
	}
	if data.Version < 1 || data.Version > FormatVersion {
		return fmt.Errorf("the journal has format version %d, and this program reads 1 to %d", data.Version, FormatVersion)
	}
	for i, rec := range data.Records {
		if rec == nil {
			return fmt.Errorf("record %d of the journal is null", i+1)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.data = data
	return nil
}

// noJournal forgets every record.
type noJournal struct{}

func (noJournal) Append(context.Context, Record) error               { return nil }
func (noJournal) Records(context.Context) ([]Record, error)          { return nil, nil }
func (j noJournal) Child(context.Context, int, int) (Journal, error) { return j, nil }

func callID(step, index int) string { return fmt.Sprintf("%d.%d", step, index) }
