package track

import (
	"context"

	"github.com/cespare/xxhash/v2"
)

// follow loads the run that a key is linked to, if there is one.
func (t *Tracker) follow(ctx context.Context, key string) (*match, error) {
	id, err := t.linked(ctx, key)
	if id == "" {
		return nil, err
	}
	m, err := t.load(ctx, id)
	if m == nil {
		return nil, err
	}
	rival, err := t.linked(ctx, rivalKey(key))
	m.alone = rival == ""
	return m, err
}

func (t *Tracker) linked(ctx context.Context, key string) (string, error) {
	id, err := t.Store.Linked(ctx, key)
	return id, journalError(err)
}

// link makes keys lead to a run. If one led to another run before, that is noted, since
// it no longer tells the two apart.
func (t *Tracker) link(ctx context.Context, runID string, keys ...string) error {
	for _, key := range keys {
		if err := t.linkOne(ctx, runID, key); err != nil {
			return journalError(err)
		}
	}
	return nil
}

func (t *Tracker) linkOne(ctx context.Context, runID, key string) error {
	lock := &t.linking[xxhash.Sum64String(key)%uint64(len(t.linking))]
	lock.Lock()
	defer lock.Unlock()
	before, err := t.Store.Linked(ctx, key)
	if err != nil || before == runID {
		return err
	}
	if before != "" {
		if err := t.Store.Link(ctx, rivalKey(key), runID); err != nil {
			return err
		}
	}
	return t.Store.Link(ctx, key, runID)
}

func rivalKey(key string) string { return key + "-again" }

// Delivered reports whether some run has had a call with this id, which should be
// random. A server that caches its replies sends such an id again.
func (t *Tracker) Delivered(ctx context.Context, id string) bool {
	runID, _ := t.linked(ctx, t.idKey(&history{}, id)) // the next write reports a fault of the store
	return runID != ""
}
